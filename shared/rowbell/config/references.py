"""`${NAME}` and `${secret:ID#key}`, and the URLs that hold them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote

from rowbell.errors import RowbellError

VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
SECRET = re.compile(r"\$\{secret:([^}#]+)(?:#([^}]+))?\}")
URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]*)://(?:(?P<user>[^:/]*?)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[^\]]*\]|[^@:/?]*)(?::(?P<port>\d{1,5}))?(?:/(?P<path>[^?]*))?(?:\?(?P<query>.*))?",
    re.DOTALL,
)
FetchSecret = Callable[[str], str]


class SecretError(RowbellError):
    """A secret could not be read."""


@dataclass(frozen=True)
class Url:
    scheme: str
    user: str | None
    password: str | None = field(repr=False)
    host: str
    port: int | None
    path: str
    options: dict[str, str] = field(repr=False)


def parse_url(text: str) -> Url:
    """Unlike urlsplit, this takes a password as people paste it, with its @, / or # unescaped."""
    if not (found := URL.fullmatch(text.strip())):
        raise ValueError("it is not a URL such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    user, password = (unquote(found[part]) if found[part] else None for part in ("user", "password"))
    port = int(found["port"]) if found["port"] else None
    options = dict(parse_qsl(found["query"] or ""))
    return Url(found["scheme"], user, password, found["host"].strip("[]"), port, unquote(found["path"] or ""), options)


def fill_variables(text: str, environment: Mapping[str, str]) -> str:
    """Replaces each `${NAME}`, or raises KeyError with the name. `$${NAME}` stands for the text `${NAME}`."""
    return _fill(VARIABLE, text, lambda found: f"${{{found[2]}}}" if found[1] else environment[found[2]])


def reveal(text: str, fetch: FetchSecret) -> str:
    """Replaces each `${secret:...}`. Call it at the moment of use, and keep the result out of stores and messages."""

    def secret(found: re.Match[str]) -> str:
        value = fetch(found[1])
        try:
            return str(json.loads(value)[found[2]]) if found[2] else value
        except (ValueError, KeyError, TypeError):
            raise SecretError(f"The secret '{found[1]}' is not a JSON object with the key '{found[2]}'.") from None

    return _fill(SECRET, text, secret)


def _fill(pattern: re.Pattern[str], text: str, value: Callable[[re.Match[str]], str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        before, after = (SECRET.sub("", part) for part in (text[: found.start()], text[found.end() :]))
        in_password = re.match(r"[a-z][a-z0-9+]*://[^/:]*:", before) and "@" not in before and "@" in after
        return quote(value(found), safe="") if in_password else value(found)

    return pattern.sub(replacement, text)
