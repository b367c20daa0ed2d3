"""Confines DuckDB to the files that a source names, whatever a statement asks for."""

import os
from collections.abc import Iterable
from contextlib import suppress

from rowbell.errors import TableError
from rowbell.sources.files.location import WILDCARD, Disk
from rowbell.sources.files.parquet import escaped
from rowbell.sources.files.selection import literal


def settings(paths: Iterable[str], scratch: str) -> str:
    """SQL that cannot be undone on its connection."""
    folders, files = {scratch}, set()
    for path in paths:
        if wild := WILDCARD.search(path):
            # DuckDB takes such a name for a glob, even that of a real file, and lists the folder above.
            folders.add(path[: wild.start()].rpartition("/")[0] + "/")
        else:
            folders.add(path)
        files.add(path)
        if os.path.isabs(path):
            # A link's target may lie anywhere. A path with no files is reported when its table is read.
            with suppress(TableError):
                links = [file.path for file in Disk().files(path) if os.path.realpath(file.path) != file.path]
                files.update(links, map(escaped, links))
    return (
        f"SET allowed_directories = [{', '.join(map(literal, folders))}];"
        f" SET allowed_paths = [{', '.join(map(literal, files))}]; SET enable_external_access = false"
    )
