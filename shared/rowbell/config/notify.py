"""Where notices go. An address may be a credential, so no message here repeats one."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from rowbell.config.references import SECRET
from rowbell.config.values import Model, Name, Period, Some
from rowbell.model import Severity, digest

if TYPE_CHECKING:
    from rowbell.config.config import Config

Channel = Literal["slack", "teams", "pagerduty", "webhook", "email", "sns"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)


def _shaped(pattern: str, what: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not SECRET.search(text) and not re.fullmatch(pattern, text.strip(), re.ASCII):
            raise ValueError(f"it is not {what}")
        return text.strip()

    return check


HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?"
MAILBOX = r"[\w.!#$%&'*+/=?^`{|}~-]+@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*"
SMTP_PASSWORD = r"[a-z+]+://(?:\$\{[^}]*\}|[^:])*+:(.+)@"  # a reference in the user's name holds a colon too
web_address = _shaped(rf"https?://([^\s/]+@)?{HOST}([/?]\S*)?", "a URL such as https://HOST/PATH, with no spaces")
mailbox = _shaped(MAILBOX, "one e-mail address such as ana@example.com. Write several as a list")
topic_arn = _shaped(
    r"arn:aws[\w-]*:sns:[\w-]+:\d{12}:[\w-]{1,256}(\.fifo)?", "an ARN: arn:aws:sns:REGION:ACCOUNT:TOPIC"
)
routing_key = _shaped(r"[\w-]+", "the integration key of an Events API v2 integration, which is letters and digits")
smtp_address = _shaped(
    rf"(smtp|smtps|smtp\+plain)://(.+@)?{HOST}/?",
    "a URL such as smtp://USER:PASSWORD@HOST:587 (or smtps, or smtp+plain)",
)
SHAPES: dict[Channel, Callable[[str], str]] = {
    "slack": web_address,
    "teams": web_address,
    "pagerduty": routing_key,
    "webhook": web_address,
    "email": mailbox,
    "sns": topic_arn,
}

WebAddress = Annotated[str, AfterValidator(web_address)]
Mailbox = Annotated[str, AfterValidator(mailbox)]


class Route(Model):
    """One destination, and which notices it takes."""

    slack: WebAddress | None = Field(None, repr=False)
    teams: WebAddress | None = Field(None, repr=False)
    pagerduty: Annotated[str, AfterValidator(routing_key)] | None = Field(None, repr=False)
    webhook: WebAddress | None = Field(None, repr=False)
    email: Some[Mailbox] | None = None
    sns: Annotated[str, AfterValidator(topic_arn)] | None = None

    secret: str | None = Field(None, min_length=1, repr=False)  # signs a webhook
    endpoint: WebAddress | None = None  # of PagerDuty's Events API

    severity: Severity | None = None
    tags: Some[Name] = ()
    tables: Some[Name] = ()
    owner: Some[Name] = ()
    remind: Period | None = None

    @model_validator(mode="after")
    def _one_channel(self) -> Self:
        if sum(bool(getattr(self, channel)) for channel in CHANNELS) != 1:
            raise ValueError(f"an entry of notify names one destination: {', '.join(CHANNELS)}")
        if self.secret and not self.webhook:
            raise ValueError("'secret' signs a webhook, and means nothing for other destinations")
        if self.endpoint and not self.pagerduty:
            raise ValueError("'endpoint' is PagerDuty's, and means nothing for other destinations")
        return self

    @property
    def channel(self) -> Channel:
        return next(channel for channel in CHANNELS if getattr(self, channel))

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.email or (getattr(self, self.channel),)

    @property
    def key(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True), length=12)


class Person(Model):
    email: Mailbox


class Mail(Model):
    """How e-mail leaves: through an SMTP server, or else through SES."""

    sender: Mailbox = Field(alias="from")
    smtp: Annotated[str, AfterValidator(smtp_address)] | None = Field(None, repr=False)
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")  # of SES


def credentials(config: "Config") -> Iterator[tuple[str, str]]:
    """Where each credential of a destination stands, and its text as written. Of SMTP, that is the password alone."""
    listed = [(f"notify[{index}]", route) for index, route in enumerate(config.notify)]
    for where, route in [*listed, *(("a check's notify", route) for route in config.check_routes.values())]:
        for key in ("slack", "teams", "pagerduty", "webhook", "secret"):
            if text := getattr(route, key):
                yield f"{where}.{key}", text
    if config.mail and config.mail.smtp and (found := re.match(SMTP_PASSWORD, config.mail.smtp)):
        yield "mail.smtp", found[1]
