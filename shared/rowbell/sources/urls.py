"""The options in a source's URL. A misspelt one is refused, since it may be the one that asks for TLS."""

from collections.abc import Collection

from rowbell.config.references import Url
from rowbell.errors import SourceError, suggestion


def known_options(url: Url, known: Collection[str]) -> dict[str, str]:
    for name in url.options:
        if name not in known:
            raise SourceError(f"{url.scheme}:// takes no option '{name}'.{suggestion(name, known)}")
    return url.options


def choice(url: Url, name: str, choices: Collection[str], default: str) -> str:
    if (chosen := url.options.get(name, default).lower()) not in choices:
        raise SourceError(f"The url's option {name} must be one of: {', '.join(choices)}.")
    return chosen
