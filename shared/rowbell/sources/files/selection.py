"""A table's files as one SELECT. Only DuckDB runs it, and a thousand paths are quicker as text than as a tree."""

from collections.abc import Callable
from typing import NamedTuple

from rowbell.sources.engine import Answer, Column

Run = Callable[[str], Answer]
FILE_NUMBER = "rowbell_file_number"


class Selection(NamedTuple):
    select: str  # gives the columns, and FILE_NUMBER: the place of each row's file in the list, from 0
    columns: list[Column]
    rows: int


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
