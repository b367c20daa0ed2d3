"""One HTTP POST of JSON. The URL is a credential, so nothing here logs or repeats it, or what the other side wrote."""

import ssl
import urllib.request
from base64 import b64encode
from collections.abc import Mapping
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from urllib.parse import unquote, urlsplit

from rowbell.notify.notice import Refusal
from rowbell.notify.wording import url_text

TIMEOUT = 10  # seconds
HINTS = {401: "check its credentials", 403: "check its credentials", 404: "check its URL", 410: "check its URL"}


def post(url: str, body: bytes, now: datetime, headers: Mapping[str, str] | None = None) -> None:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "Rowbell", **(headers or {})}
    if login:
        headers["Authorization"] = "Basic " + b64encode(unquote(login).encode()).decode()
    target = url_text(parts._replace(netloc=host).geturl())

    # With only these handlers, a redirect is an answer like any other, and the notice goes nowhere else.
    opener = urllib.request.OpenerDirector()
    if parts.scheme == "https":
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
    else:
        opener.add_handler(urllib.request.HTTPHandler())
    try:
        with opener.open(urllib.request.Request(target, body, headers), timeout=TIMEOUT) as answer:
            status, wait = answer.status, answer.headers.get("Retry-After", "")
    except (OSError, HTTPException) as error:
        raise unreachable(getattr(error, "reason", error)) from None
    if 300 <= status < 400:
        raise Refusal(f"it answered {status}, and redirects are not followed: give the final URL")
    if not 200 <= status < 300:
        down = status in HINTS or status in (429, 502, 503, 504)
        hint = f": {HINTS[status]}" if status in HINTS else ""
        raise Refusal(f"it answered {status}{hint}", down=down, wait=_wait(wait, now) if down else None)


def unreachable(error: object) -> Refusal:
    if isinstance(error, TimeoutError):
        return Refusal("it did not answer in time")
    if isinstance(error, ssl.SSLCertVerificationError):
        return Refusal("its certificate is not trusted")
    return Refusal(f"it cannot be reached ({getattr(error, 'strerror', None) or type(error).__name__})")


def _wait(retry_after: str, now: datetime) -> timedelta | None:
    """Retry-After holds seconds or a date."""
    try:
        if retry_after.strip().isdigit():
            return timedelta(seconds=int(retry_after))
        return max(parsedate_to_datetime(retry_after) - now, timedelta())
    except (ValueError, TypeError, OverflowError):
        return None
