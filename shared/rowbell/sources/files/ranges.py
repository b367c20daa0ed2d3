"""Lets DuckDB read Parquet in S3 by byte ranges, with no extension."""

from datetime import UTC, datetime
from typing import Any
from zlib import crc32

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem  # type: ignore[import-untyped]

from rowbell.errors import MeasureError
from rowbell.sources.files.s3 import S3


class Ranges(AbstractFileSystem):  # type: ignore[misc]
    protocol = "s3"
    cachable = False

    def __init__(self, s3: S3) -> None:
        super().__init__()
        self.s3 = s3
        self.faults: list[MeasureError] = []  # DuckDB passes on only their text

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path

    def glob(self, path: str, **_: Any) -> list[str]:
        """The files are listed already: a name stands for itself."""
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "size": self.s3.listed(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        """DuckDB keeps what it has fetched for as long as this stays the same, so it is made of the ETag."""
        return datetime.fromtimestamp(crc32(self.s3.listed(path).etag.encode()) >> 2, UTC)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        if mode != "rb":
            raise PermissionError(path)
        return Object(self, path, cache_type="none")


class Object(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        ranges: Ranges = self.fs
        try:
            return ranges.s3.read(self.path, start, end)
        except MeasureError as fault:
            ranges.faults.append(fault)
            raise
