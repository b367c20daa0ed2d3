"""Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from openpyxl import load_workbook

from rowbell.config.source import File
from rowbell.errors import TableError, suggestion
from rowbell.sources.engine import find
from rowbell.sources.files import grid, limits
from rowbell.sources.files.content import Content
from rowbell.sources.files.header import Row, filled

# openpyxl has no error of its own for a damaged workbook. SyntaxError covers the XML parsers'.
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, TypeError, AttributeError)
ZEROS = re.compile("0{2,}")


@contextmanager
def read(path: str, stream: BinaryIO, options: File) -> Iterator[Content | None]:
    # Its warnings are about styles and extensions, and one of them quotes a cell.
    warnings.filterwarnings("ignore", module="openpyxl")
    with ExitStack() as stack:
        with _readable(path):
            file = stack.enter_context(TemporaryFile())
            _copy(path, stream, file)
            _check_parts(path, file)
            book = stack.enter_context(closing(Book(path, file)))
            sheet = book.sheet(options.sheet)
        pointed: set[int] = set()
        rows = _padded(book.rows(sheet, pointed))
        if content := grid.read(grid.Place(f"{path}, sheet '{sheet}'", "row"), rows, options):
            content.pointed = pointed
        yield content


class Book:
    def __init__(self, path: str, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._opened: dict[bool, Any] = {}

    def close(self) -> None:
        for book in self._opened.values():
            book.close()

    def sheet(self, name: str | None) -> str:
        """The named sheet; or else the first that holds a table, unless a later one holds a wider one."""
        sheets = self._book(results=False).worksheets
        if name is not None:
            titles = [sheet.title for sheet in sheets]
            if (found := find(name, titles)) is None:
                raise TableError(f"{self._path} has no sheet '{name}'.{suggestion(name, titles)}")
            return found
        shown: list[str] = [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]
        widths = {title: width for title in shown if len(shown) > 1 and (width := self._width(title))}
        tables = [title for title, width in widths.items() if width > 1] or list(widths) or shown
        if widths and widths[tables[0]] < max(widths.values()):
            raise TableError(f"{self._path} has several tables. Set sheet to one of: {', '.join(tables[:25])}.")
        return tables[0]

    def rows(self, sheet: str, pointed: set[int]) -> Iterator[Row]:
        """Each row as text, without the empty cells at its end. Notes the columns that hold fractions."""
        results, result_row, reached = None, (), 0
        with _readable(self._path):
            for number, cells in enumerate(self._cells(sheet, results=False), 1):
                if number > limits.SHEET_ROWS:
                    raise TableError(f"{self._path} has more than the limit of {limits.SHEET_ROWS:,} rows in a sheet.")
                texts: list[str] = []
                for column, cell in enumerate(cells):
                    if cell.value is None:
                        continue
                    if cell.data_type == "f":
                        # openpyxl gives formulas or their results, and only both show a result that is missing.
                        results = results or self._cells(sheet, results=True)
                        if reached < number:
                            result_row, reached = next(islice(results, number - reached - 1, None)), number
                        cell = self._result(sheet, cell, result_row[column])
                    if isinstance(cell.value, float) and not cell.value.is_integer():
                        pointed.add(column)
                    texts += [""] * (column - len(texts))
                    texts.append(_text(cell))
                yield number, texts

    def _result(self, sheet: str, formula: Any, result: Any) -> Any:
        if result.value is None and result.data_type == "n":
            raise TableError(
                f"{self._path}, sheet '{sheet}', cell {formula.coordinate}: the formula has no saved result."
                " Open the workbook in a spreadsheet program and save it."
            )
        return result

    def _width(self, sheet: str) -> int:
        rows = islice(self._cells(sheet, results=False), grid.TITLE_ROWS)
        return max((sum(cell.value is not None for cell in cells) for cells in rows), default=0)

    def _book(self, results: bool) -> Any:
        if results not in self._opened:
            self._opened[results] = load_workbook(self._file, read_only=True, data_only=results, keep_links=False)
        return self._opened[results]

    def _cells(self, name: str, results: bool) -> Iterator[Any]:
        sheet = self._book(results)[name]
        # Some programs state a size that is too small, and openpyxl would stop there.
        sheet.reset_dimensions()
        yield from sheet.iter_rows()


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        is_date = value.time() == time() and "h" not in cell.number_format.lower()
        return str(value.date() if is_date else value)
    if isinstance(value, int | float) and abs(value) < 1e15 and value == int(value):
        # A format of zeros is how a spreadsheet keeps those of a postcode.
        return str(int(value)).zfill(len(cell.number_format) if ZEROS.fullmatch(cell.number_format) else 0)
    return str(value)


def _padded(rows: Iterator[Row]) -> Iterator[Row]:
    """A sheet does not store empty cells, so a short row is no fault."""
    first = next((row for row in rows if filled(row[1])), None)
    head = [first, *islice(rows, grid.HEAD_ROWS)] if first else []
    width = max((len(cells) for _, cells in head), default=0)
    for number, cells in chain(head, rows):
        yield number, cells + [""] * (width - len(cells)) if cells else cells


def _copy(path: str, stream: BinaryIO, file: BinaryIO) -> None:
    """A zip file is read from its end, which a download does not allow."""
    while block := stream.read(limits.MB):
        if file.tell() + len(block) > limits.WORKBOOK:
            raise _too_large(path, "it", limits.WORKBOOK)
        file.write(block)


def _check_parts(path: str, file: BinaryIO) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    if sum(part.file_size for part in parts) > limits.WORKBOOK_UNPACKED:
        raise _too_large(path, "unpacked, it", limits.WORKBOOK_UNPACKED)
    for part in parts:
        for ending, limit in limits.WORKBOOK_PARTS.items():
            if part.filename.lower().endswith(ending) and part.file_size > limit:
                raise _too_large(path, f"unpacked, its {ending}", limit)
        if part.file_size > (limit := max(32 * limits.MB, part.compress_size * limits.WORKBOOK_RATIO)):
            raise _too_large(path, f"a part unpacks to over {limits.WORKBOOK_RATIO} times its size, and", limit)


def _too_large(path: str, what: str, limit: int) -> TableError:
    return TableError(f"{path}: {what} is larger than the limit of {limit // limits.MB:,} MB. Save the sheet as CSV.")


@contextmanager
def _readable(path: str) -> Iterator[None]:
    try:
        yield
    except DAMAGED:
        raise TableError(
            f"{path} is not an xlsx workbook, or it is empty, damaged or has a password. Save it again as xlsx or CSV."
        ) from None
