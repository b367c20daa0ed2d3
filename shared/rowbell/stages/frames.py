"""A folder whose tables are frames in memory, and whose checks are Python values in place of a file."""

import os
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from rowbell.config.config import Config, Settings
from rowbell.config.document import Items, Line, Map
from rowbell.config.files import File
from rowbell.config.mistakes import parsed
from rowbell.errors import UsageError
from rowbell.sources.engines import Engines
from rowbell.sources.frames import Frames
from rowbell.stages.configure import config_of
from rowbell.stages.local import Folder

NOWHERE = Path(os.devnull, "none")


class FrameFolder(Folder):
    """`entry` is one item of `tables`. Without a state, only a dry run is possible."""

    def __init__(self, frames: Mapping[str, Any], entry: Mapping[str, Any], state: Path | None, **options: Any) -> None:
        super().__init__(Path(os.curdir), state or NOWHERE, **options)
        self._frames, self._entry = frames, entry

    @cached_property
    def config(self) -> Config:
        zone = {"timezone": self._entry.get("timezone") or "UTC"}  # in which a naive scan time is read, too
        whole = {"sources": {"frames": {"url": "duckdb:///"}}, "tables": [self._entry], **zone}
        written = _written(whole, _Argument(Path(), 0))
        return config_of([File(written, parsed(Settings, written.part(Settings.model_fields)), Map(written.line))])

    def engines(self) -> Engines:
        sources = self.config.sources
        return Engines(sources, self.fetch_secret, frames=Frames(sources["frames"], self._frames))


class _Argument(Line):
    """Where a mistake is, when there is no file. Its number counts the checks."""

    def error(self, message: str) -> UsageError:
        said = str(super().error(message)).partition(": ")[2].replace("the check on line", "check")
        return UsageError(f"Check {self.number}: {said}" if self.number else said)


def _written(value: Any, line: Line, numbered: bool = False) -> Any:
    """The value as if it had been read from a file."""
    if isinstance(value, Mapping):
        made = Map(line)
        for key, each in value.items():
            made.put(str(key), _written(each, line, key == "checks"), line)
        return made
    if isinstance(value, list | tuple | set | frozenset):
        items = Items(line)
        for index, each in enumerate(value if isinstance(value, list | tuple) else sorted(value, key=str)):
            items.lines[index] = line._replace(number=index + 1) if numbered else line
            items.append(_written(each, items.at(index)))
        return items
    if isinstance(value, date):
        return value.isoformat()
    return _written(value.tolist(), line) if hasattr(value, "tolist") else value  # NumPy's scalars and arrays
