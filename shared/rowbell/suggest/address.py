"""A database's URL as it may be written in a file: with references in place of its credentials."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from rowbell.config.references import SECRET, URL, VARIABLE
from rowbell.errors import UsageError

CREDENTIAL = re.compile(r"pass|pwd|secret|token|credential|api_?key|access_?key|jwt", re.IGNORECASE)


class Address(NamedTuple):
    name: str
    url: str
    variables: dict[str, str]  # that must be set for it to work, and what to


def address(url: str) -> Address:
    if SECRET.fullmatch(url) or VARIABLE.fullmatch(url):
        return Address("database", url, {})
    # Of the same length, so that the parts are found at the same places.
    masked = SECRET.sub(lambda found: "0" * len(found[0]), url)
    if not (found := URL.fullmatch(masked)):
        raise UsageError("That is not a URL such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    path = "" if "${" in url[slice(*found.span("path"))] else unquote(found["path"] or "")
    name = identifier(path.partition("/")[0]) or found["scheme"]
    # An @ in an option's value makes all before it look like a password, so such a URL has two readings.
    if re.search(r"\?.*=", found["password"] or "") and "/" in found["password"]:
        raise UsageError("That URL can be read in two ways. Write an @ in its options, or a ? in its password, as %XX.")
    hidden = [("password", found.span("password"))] if found["password"] else []
    for option in re.finditer(r"([^&=]+)=([^&]+)", found["query"] or ""):
        if CREDENTIAL.search(unquote(option[1])) and option[1] != "passfile":
            start, end = (found.start("query") + at for at in option.span(2))
            hidden.append((option[1], (start, end)))
    variables = {}
    for what, (start, end) in reversed(hidden):
        if not (VARIABLE.fullmatch(url[start:end]) or SECRET.fullmatch(url[start:end])):
            variable = identifier(f"{name}_{what}").upper()
            url, variables[variable] = f"{url[:start]}${{{variable}}}{url[end:]}", what
    return Address(name, url, variables)


def identifier(text: str) -> str:
    """A name that also serves in SQL and as an environment variable's."""
    word = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()
    return f"_{word}" if word[:1].isdigit() else word
