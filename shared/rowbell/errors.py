"""Failures that users can mend. Each message says where, what and how, and holds no secret and no cell value."""

from collections.abc import Iterable
from difflib import get_close_matches


class RowbellError(Exception):
    """Shown to users as it is, without a traceback."""


class UsageError(RowbellError):
    """Bad usage or configuration: exit code 2."""


class MeasureError(RowbellError):
    """A number could not be measured: the outcome `error`, and exit code 3."""

    bytes_scanned: int | None = None  # what the statement was billed for all the same


class TableError(MeasureError):
    """A whole table cannot be read."""


class SourceError(MeasureError):
    """A whole source cannot be reached."""


class TooCostly(MeasureError):
    """A statement was stopped at the source's `timeout` or `max_scan`. Trying it again would only cost as much."""


class TimedOut(TooCostly):
    """One slow expression of a user's may be to blame, so the other checks are tried without it."""


class AwsError(RowbellError):
    """The stack, or one of its tables or queues, could not be used."""


class StillRunning(Exception):
    """A statement outlasts this Lambda. It is no failure: the same scan, run again later, picks the statement up."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else a few of them."""
    words = {str(name).lower(): str(name) for name in known}
    if nearest := get_close_matches(word.lower(), words, n=1):
        return f" Did you mean '{words[nearest[0]]}'?"
    listed = list(words.values())
    return f" Choose from: {', '.join(listed[:25])}{', ...' if len(listed) > 25 else ''}." if listed else ""
