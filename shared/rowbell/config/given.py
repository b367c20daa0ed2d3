"""Configuration that is given as Python values, in the form that the loader takes."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from rowbell.config.document import Items, Line, Map
from rowbell.errors import UsageError


class _Argument(Line):
    """Where a mistake is, when there is no file. Its number counts the checks."""

    def error(self, message: str) -> UsageError:
        said = str(super().error(message)).partition(": ")[2].replace("the check on line", "check")
        return UsageError(f"Check {self.number}: {said}" if self.number else said)


NO_LINE = _Argument(Path(), 0)


def as_written(value: Any, line: Line = NO_LINE, numbered: bool = False) -> Any:
    """The value as if it had been read from a file."""
    if isinstance(value, Mapping):
        made = Map(line)
        for key, each in value.items():
            made.put(str(key), as_written(each, line, key == "checks"), line)
        return made
    if isinstance(value, list | tuple | set | frozenset):
        items = Items(line)
        for index, each in enumerate(value if isinstance(value, list | tuple) else sorted(value, key=str)):
            items.lines[index] = line._replace(number=index + 1) if numbered else line
            items.append(as_written(each, items.at(index)))
        return items
    if isinstance(value, date):
        return value.isoformat()
    return as_written(value.tolist(), line) if hasattr(value, "tolist") else value  # NumPy's scalars and arrays
