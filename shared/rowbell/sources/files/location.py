"""Which files a path, a folder or a glob stands for, on a disk or in S3."""

import fnmatch
import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO
from urllib.parse import unquote

from rowbell.errors import TableError
from rowbell.sources.engine import DataFile
from rowbell.sources.files import limits

WILDCARD = re.compile(r"[*?\[]")
# What Spark, Hadoop, Office and file browsers leave among data. A Hive key may start with an underscore.
MARKER = re.compile(r"\..*|_[^=]*|~\$.*|.*_\$folder\$|thumbs\.db|desktop\.ini", re.IGNORECASE | re.DOTALL)
TABLE_LOG = re.compile(r"(^|/)(_delta_log/|\.hoodie/|metadata/[^/]*\.metadata\.json$)")


class Glob:
    """The part of a path from its first folder or name with a wildcard. A folder stands for `**`."""

    def __init__(self, pattern: str) -> None:
        self.parts = (f"{pattern}**" if pattern.endswith("/") or not pattern else pattern).split("/")
        if self.parts[-1].startswith("**") and self.parts[-1] != "**":
            self.parts[-1:] = ["**", self.parts[-1][1:]]

    def fits(self, names: list[str], *, folder: bool = False, start: int = 0) -> bool:
        """Whether the file at these names is meant; or, for a folder, whether something in it may be."""
        if not names or start == len(self.parts):
            return not names and folder == (start < len(self.parts))
        part = self.parts[start]
        if part == "**":
            last = start == len(self.parts) - 1
            if not last and self.fits(names, folder=folder, start=start + 1):
                return True
            if MARKER.fullmatch(names[0]):
                return False
            return (last and len(names) == 1) or self.fits(names[1:], folder=folder, start=start)
        hidden = WILDCARD.match(part) and MARKER.fullmatch(names[0])
        same = names[0] == part or (not hidden and fnmatch.fnmatchcase(names[0], part))
        return same and self.fits(names[1:], folder=folder, start=start + 1)


class Location(ABC):
    """A place where files are kept."""

    @abstractmethod
    def version(self, path: str) -> str | None:
        """What changes when the content does; None if no file has just this name."""

    @abstractmethod
    def root(self, path: str) -> str:
        """The start of the path, to a slash, that is a plain folder."""

    @abstractmethod
    def walk(self, root: str, glob: Glob) -> Iterator[tuple[str, str]]:
        """The names below the root, with their versions. It may leave out those that the glob cannot mean."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """The content from its start; not every location can seek."""

    @abstractmethod
    def start(self, path: str, size: int) -> bytes: ...

    def files(self, path: str) -> list[DataFile]:
        if (version := self.version(path)) is not None:
            return [DataFile(path, _fingerprint(path, version), {})]
        root = self.root(path)
        found = list(islice(self._matches(root, Glob(path[len(root) :])), limits.FILES + 1))
        if len(found) > limits.FILES:
            raise TableError(f"{path} stands for more than the limit of {limits.FILES:,} files. Narrow the path.")
        if not found:
            raise TableError(f"No file matches {path}." if WILDCARD.search(path) else f"There is no file at {path}.")
        return sorted(found, key=lambda file: file.path)

    def _matches(self, root: str, glob: Glob) -> Iterator[DataFile]:
        for name, version in self.walk(root, glob):
            if TABLE_LOG.search(name):
                raise TableError(
                    f"{root} holds a Delta, Hudi or Iceberg table, whose files include deleted rows."
                    " Read it through Athena or Trino."
                )
            names = name.split("/")
            if names[-1] and glob.fits(names):
                pairs = (folder.partition("=") for folder in names[:-1])
                partitions = {unquote(key): unquote(value) for key, equals, value in pairs if key and equals}
                yield DataFile(root + name, _fingerprint(root + name, version), partitions)


class Disk(Location):
    def version(self, path: str) -> str | None:
        return _stamp(os.stat(path)) if os.path.isfile(path) else None

    def root(self, path: str) -> str:
        # A folder that exists is meant as it is, whatever its name holds.
        root = path
        while not os.path.isdir(root) and (root == path or WILDCARD.search(root)) and os.path.dirname(root):
            root = os.path.dirname(root)
        return os.path.join(root, "")

    def walk(self, root: str, glob: Glob) -> Iterator[tuple[str, str]]:
        try:
            if os.path.isdir(root):
                yield from self._walk(root, glob, [], {os.path.realpath(root)})
        except OSError as error:
            raise TableError(f"{error.filename} cannot be listed: {error.strerror}.") from None

    def _walk(self, folder: str, glob: Glob, above: list[str], inside: set[str]) -> Iterator[tuple[str, str]]:
        with os.scandir(folder) as entries:
            for entry in entries:
                names = [*above, entry.name]
                if not entry.is_dir():
                    if glob.fits(names):
                        yield "/".join(names), _stamp(entry.stat())
                elif TABLE_LOG.search(f"{entry.name}/"):
                    yield "/".join([*names, ""]), ""
                elif glob.fits(names, folder=True) and (real := os.path.realpath(entry.path)) not in inside:
                    yield from self._walk(entry.path, glob, names, inside | {real})

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def start(self, path: str, size: int) -> bytes:
        with self.open(path) as file:
            return file.read(size)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _fingerprint(path: str, version: str) -> str:
    return hashlib.blake2b(os.fsencode(f"{path}\0{version}"), digest_size=8).hexdigest()
