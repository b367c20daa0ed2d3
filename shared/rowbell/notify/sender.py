"""Hands a notice to its channel, with secrets revealed and at the pace that the service allows."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from importlib import import_module

from rowbell.config.config import Config
from rowbell.config.notify import SHAPES, mailbox, smtp_address, web_address
from rowbell.config.references import FetchSecret, reveal
from rowbell.errors import RowbellError
from rowbell.model import Clock
from rowbell.notify.notice import Destination, Notice, Refusal, Setting

SHORT_WAIT = 5  # seconds of Retry-After that are sat out on the spot, once


class Sender:
    """A channel is the module of its name. It has `send`, and a `RATE` of so many requests in so many seconds."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        fetch_secret: FetchSecret,
        app_url: str | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._config, self._clock, self._sleep, self._app_url = config, clock, sleep, config.app_url or app_url
        self._fetch_secret = fetch_secret
        self._sent: dict[str, deque[datetime]] = defaultdict(deque)

    def send(self, destination: Destination, notice: Notice) -> None:
        """Raises Refusal and nothing else."""
        try:
            self._send_once(destination, notice)
        except Refusal as refusal:
            if refusal.wait is None or refusal.wait.total_seconds() > SHORT_WAIT:
                raise
            self._sleep(refusal.wait.total_seconds())
            self._send_once(destination, notice)

    def _send_once(self, destination: Destination, notice: Notice) -> None:
        channel = import_module(f"rowbell.notify.{destination.channel}")
        sent = self._sent[destination.key]
        if channel.RATE and len(sent) >= channel.RATE[0]:
            self._sleep(max(channel.RATE[1] - (self._clock() - sent.popleft()).total_seconds(), 0))
        try:
            channel.send(notice, *self._revealed(destination))
        except Refusal:
            raise
        except RowbellError as error:
            raise Refusal(str(error).rstrip(".")) from None
        except Exception as error:  # a library's own words may quote the address
            raise Refusal(f"sending failed with {type(error).__name__}", down=False) from None
        finally:
            if channel.RATE:
                sent.append(self._clock())

    def _revealed(self, destination: Destination) -> tuple[Destination, Setting]:
        if mail := self._config.mail if destination.channel == "email" else None:
            smtp = mail.smtp and self._reveal(mail.smtp, smtp_address)
            mail = mail.model_copy(update={"sender": self._reveal(mail.sender, mailbox), "smtp": smtp})
        revealed = replace(
            destination,
            address=self._reveal(destination.address, SHAPES[destination.channel]),
            secret=destination.secret and self._reveal(destination.secret, str.strip),
            endpoint=destination.endpoint and self._reveal(destination.endpoint, web_address),
        )
        return revealed, Setting(now=self._clock(), timezone=self._config.timezone, app_url=self._app_url, mail=mail)

    def _reveal(self, text: str, check: Callable[[str], str]) -> str:
        revealed = reveal(text, self._fetch_secret)
        try:
            return check(revealed)
        except ValueError as error:
            raise Refusal(f"its secret is wrong: {error}") from None
