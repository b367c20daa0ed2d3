"""The table within a CSV file or a sheet: every row below the header is given, is blank, or is an error."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from rowbell.config.source import File
from rowbell.errors import TableError
from rowbell.sources.files import header, limits
from rowbell.sources.files.content import Content
from rowbell.sources.files.header import Row, filled

T = TypeVar("T")
HEAD_ROWS = 200
TITLE_ROWS = 30
FOOTER_ROWS = 3
TOTAL = re.compile(
    r"((grand|sub) ?-?)?(totals?|totale|totaal|total général|sum|summe|summa|somme|suma|gesamt(summe|ergebnis)?)( ?:)?",
    re.IGNORECASE,
)
WORD = re.compile(r"[^\W\d_]{4}")


class Place(NamedTuple):
    path: str
    unit: str  # line or row

    def error(self, number: int, text: str) -> TableError:
        return TableError(f"{self.path}, {self.unit} {number}: {text}")


def head_of(items: Iterator[T], size: Callable[[T], int]) -> Iterator[T]:
    """Enough from the start to show the layout."""
    taken = 0
    for item in islice(items, HEAD_ROWS):
        yield item
        if (taken := taken + size(item)) > limits.ROW:
            return


def read(place: Place, rows: Iterator[Row], options: File) -> Content | None:
    start = next((row for row in rows if row[0] >= (options.header_line or 1) and filled(row[1])), None)
    if start is None:
        return None
    head = [start, *head_of(rows, lambda row: len(row[1]) + sum(map(len, row[1])))]
    limits.check_columns(place.path, max(len(cells) for _, cells in head))
    if options.header_line == 0:
        written, names = [], [f"column{n}" for n in range(1, len(start[1]) + 1)]
    else:
        try:
            at = 0 if options.header_line else header.find(head)
        except header.UnclearError as unclear:
            raise place.error(*unclear.args) from None
        written = [cell.strip() for cell in head[at][1]]
        names, head = [" ".join(name.split()) if "\n" in name else name for name in written], head[at + 1 :]
    rest: Iterator[Row] = chain(head, rows)
    rest = _with_nulls(rest) if len(names) == 1 else _without_blanks(rest, written)
    if options.footer_rows is None:
        rest = _refusing_footer(place, rest, head)
    else:
        rest = _without_footer(rest, options.footer_rows)
    return Content(names, _even(place, rest, names, head))


def _without_blanks(rows: Iterable[Row], written: list[str]) -> Iterator[Row]:
    """Also leaves out the header where it comes again, as it does in exports that were joined."""
    last = written[-1] if written else None
    for row in rows:
        cells = row[1]
        if not cells or not (cells[0].strip() or filled(cells)):
            continue
        if cells[-1].strip() != last or [cell.lstrip("\ufeff").strip() for cell in cells] != written:
            yield row


def _with_nulls(rows: Iterable[Row]) -> Iterator[Row]:
    """With one column, an empty line between rows is how databases write NULL."""
    expected = None
    for line, cells in rows:
        if cells:
            yield from ((empty, [""]) for empty in range(expected or line, line))
            yield line, cells
            expected = None
        else:
            expected = expected or line


def _without_footer(rows: Iterable[Row], count: int) -> Iterator[Row]:
    held: deque[Row] = deque()
    for row in rows:
        held.append(row)
        if len(held) > count:
            yield held.popleft()


def _refusing_footer(place: Place, rows: Iterable[Row], head: list[Row]) -> Iterator[Row]:
    tail: deque[Row] = deque(maxlen=FOOTER_ROWS + 1)
    for row in rows:
        tail.append(row)
        yield row
    for (before, _), (line, cells) in zip(tail, islice(tail, 1, None), strict=False):
        above = [others for number, others in head if number < line and len(others) == len(cells)]
        if len(cells) > 1 and above and _is_footer(cells, above, set_apart=line > before + 1):
            raise place.error(
                line,
                "this looks like a total or a note, not data. Set footer_rows to the number of such rows at the end,"
                " or to 0 if it is data.",
            )


def _is_footer(cells: list[str], above: list[list[str]], set_apart: bool) -> bool:
    (column, label), *others = filled(cells).items()
    if any(row[column].strip() == label for row in above):
        return False
    if TOTAL.fullmatch(label):
        return not any(WORD.search(cell) for _, cell in others)
    # A longer label counts only in a row that stands apart, or in a column of numbers or dates.
    sentence = not others and len(cells) > 2 and " " in label and WORD.search(label) and not header.kind(label)
    return bool(sentence or TOTAL.fullmatch(label.split()[0])) and (set_apart or column in header.kinds(above))


def _even(place: Place, rows: Iterable[Row], names: list[str], head: list[Row]) -> Iterator[list[str]]:
    width = len(names)
    named = max(filled(names), default=0) + 1
    # Some programs end every row with a delimiter, but not the header; or the reverse.
    usual = next((size for size, _ in Counter(len(cells) for _, cells in head if cells).most_common(1)), width)
    for line, cells in rows:
        if len(cells) == width:
            yield cells
        elif len(cells) == usual and usual >= named and not filled(cells[width:]):
            yield cells[:width] + [""] * (width - usual)
        else:
            raise place.error(
                line,
                f"it has {len(cells)} field{'s' * (len(cells) != 1)} and the header has {width}. Mend the {place.unit};"
                " or, if the layout was misread, set delimiter, header_line or footer_rows.",
            )
