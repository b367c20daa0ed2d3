"""A folder whose tables are frames in memory, and whose checks are Python values in place of a file."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from rowbell.config.config import Config, Settings
from rowbell.config.document import Map
from rowbell.config.files import File
from rowbell.config.given import as_written
from rowbell.config.mistakes import parsed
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
        written = as_written(whole)
        return config_of([File(written, parsed(Settings, written.part(Settings.model_fields)), Map(written.line))])

    def engines(self) -> Engines:
        sources = self.config.sources
        return Engines(sources, self.fetch_secret, frames=Frames(sources["frames"], self._frames))
