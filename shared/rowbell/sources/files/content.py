"""What every reader of text or workbooks gives: named columns, and rows of cells as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

Cells = list[str] | list[str | None]


@dataclass
class Content:
    names: list[str]  # may grow as the rows are read; a column without a name has ""
    rows: Iterator[Cells]
    empty_is_null: bool = True
    quoted_is_text: bool = False  # the format tells text from numbers, so only `pointed` columns hold numbers
    pointed: set[int] = field(default_factory=set)  # columns with values that the format itself typed
    semicolons: bool = False  # the delimiter of places that write decimal commas


class Names:
    """Makes column names differ in more than case, as DuckDB needs: a second `amount` is `amount_2`."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def unique(self, name: str) -> str:
        given = name
        while given.lower() in self._uses:
            self._uses[name.lower()] += 1
            given = f"{name}_{self._uses[name.lower()]}"
        self._uses[given.lower()] = 1
        return given
