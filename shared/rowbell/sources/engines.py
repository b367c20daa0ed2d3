"""The engines of one run: each opened once, when first needed, and closed together."""

import threading
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Self

from rowbell.config.references import FetchSecret
from rowbell.config.source import Source
from rowbell.errors import SourceError
from rowbell.sources import open_engine

if TYPE_CHECKING:
    from rowbell.sources.engine import Engine


class Engines:
    def __init__(self, sources: Mapping[str, Source], fetch_secret: FetchSecret, **given: "Engine") -> None:
        self.sources, self._fetch_secret = sources, fetch_secret
        self.deadline: datetime | None = None  # after it, an engine whose statements can outlive us raises StillRunning
        self.down: dict[str, SourceError] = {}  # so that 400 tables do not each wait for a dead source
        self._open: dict[str, Engine] = given
        self._lock = threading.Lock()

    def __getitem__(self, source: str) -> "Engine":
        with self._lock:
            if source in self.down:
                raise SourceError(str(self.down[source]))
            if source not in self._open:
                self._open[source] = open_engine(self.sources[source], self._fetch_secret)
            return self._open[source]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for engine in self._open.values():
            if failure:
                engine.interrupt()
            engine.close()
