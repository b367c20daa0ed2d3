"""E-mail: plain text, through an SMTP server or through SES."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP

from rowbell.config.notify import Mail
from rowbell.config.references import parse_url
from rowbell.notify import wording
from rowbell.notify.notice import Destination, Notice, Refusal, Setting
from rowbell.notify.post import TIMEOUT, unreachable

RATE = (1, 1)  # what a new SES account may send
PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    if not (mail := setting.mail):
        raise Refusal("e-mail needs a sender: add `mail: {from: ADDRESS}` to the configuration")
    message = _message(notice, destination.address, mail, setting)
    if mail.smtp:
        _by_smtp(message, mail.smtp)
        return
    from rowbell.notify import amazon

    with amazon.client("sesv2", mail.region) as ses:
        ses.send_email(
            FromEmailAddress=mail.sender,
            Destination={"ToAddresses": [destination.address]},
            Content={"Raw": {"Data": message.as_bytes()}},
        )


def _message(notice: Notice, to: str, mail: Mail, setting: Setting) -> EmailMessage:
    items = [wording.item(event, setting) for event in notice.events]
    paragraphs = [
        "\n  ".join([item.heading, *item.lines, *(f"{label}: {url}" for label, url in item.links.items())])
        for item in items
    ]
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"], message["To"], message["Date"] = f"Rowbell <{mail.sender}>", to, setting.now
    # The email package would decode an encoded word (=?...?=) that stood in the data, line breaks and all.
    message["Subject"] = wording.one_line(wording.title(notice).replace("=?", "= ?"), 200)
    message["Message-ID"] = (
        f"<{notice.id}@{mail.sender.rpartition('@')[2]}>"  # mailboxes drop a repeat, but SES sets its own
    )
    message["Auto-Submitted"] = "auto-generated"
    message.set_content("\n\n".join(filter(None, [*paragraphs, wording.rest(notice, len(items), setting)])))
    return message


def _by_smtp(message: EmailMessage, address: str) -> None:
    url = parse_url(address)
    port = url.port or PORTS[url.scheme]
    try:
        if url.scheme == "smtps":
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                url.host, port, timeout=TIMEOUT, context=ssl.create_default_context()
            )
        else:
            server = smtplib.SMTP(url.host, port, timeout=TIMEOUT)
        with closing(server):
            if url.scheme == "smtp":
                server.starttls(context=ssl.create_default_context())
            if url.user:
                server.login(url.user, url.password or "")
            server.send_message(message)
            with suppress(OSError):  # it has taken the message
                server.quit()
    except smtplib.SMTPNotSupportedError:
        raise Refusal("the mail server offers no STARTTLS or no sign-in. For a relay, use smtp+plain://") from None
    except smtplib.SMTPAuthenticationError:
        raise Refusal("the mail server refused the user or the password") from None
    except smtplib.SMTPRecipientsRefused:
        raise Refusal("the mail server refused the recipient") from None
    except smtplib.SMTPResponseException as error:
        down = not isinstance(error, smtplib.SMTPDataError) or error.smtp_code < 500
        raise Refusal(f"the mail server answered {error.smtp_code}", down=down) from None
    except OSError as error:
        raise unreachable(error) from None
