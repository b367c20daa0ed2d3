"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Literal

from rowbell.config.source import File
from rowbell.errors import TableError
from rowbell.sources.files import grid, header, limits
from rowbell.sources.files.content import Content
from rowbell.sources.files.header import Row

DELIMITERS = "\t;,|"  # the earlier wins a tie: commas are common inside fields, tabs are not
DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)  # Excel's own first line
DECIMAL_COMMA = re.compile(r"\s*(-?[\d.]+(,\d+)?|NA|N/A|NULL)?\s*")


def read(path: str, blocks: Iterator[str], options: File) -> Content | None:
    csv.field_size_limit(max(limits.ROW, csv.field_size_limit()))
    lines: Iterator[str] = chain.from_iterable(_lines(path, blocks))
    if options.quote == "backslash":
        lines = (re.sub(r'\\([\\"])', lambda found: '""' if found[1] == '"' else "\\", line) for line in lines)
    head = list(grid.head_of(lines, len))
    if not head:
        return None
    if head[0].endswith("\r") and head[1:2] == ["\r\n"]:
        # Python's csv module on Windows ends lines with CR CR LF. In one column, each would read as a NULL.
        lines = _undoubled(chain(head, lines))
        head = list(grid.head_of(lines, len))
    if "\0" in head[0]:
        raise TableError(f"{path} is not text, or is UTF-16 with no byte order mark. If so, set encoding: utf-16-le.")
    if declared := DECLARED.fullmatch(head[0]):
        head[0] = "\n"
    delimiter = options.delimiter or (declared[1] if declared else _delimiter(path, head, options))
    rows = _rows(path, chain(head, lines), delimiter, _is_spaced(head, delimiter), options)
    if content := grid.read(grid.Place(path, "line"), rows, options):
        content.semicolons = delimiter == ";" and len(content.names) > 1
    return content


def _lines(path: str, blocks: Iterator[str]) -> Iterator[list[str]]:
    rest, count = "", 0
    for block in blocks:
        lines = io.StringIO(rest + block, newline="").readlines()
        # The last line may go on in the next block, if only with the second half of a Windows line end.
        rest = lines.pop() if lines else ""
        count += len(lines)
        yield lines
        if len(rest) > limits.ROW:
            raise limits.row_too_long(path, count + 1)
    if rest:
        yield [rest]


def _undoubled(lines: Iterable[str]) -> Iterator[str]:
    doubled = False
    for line, following in pairwise(chain(lines, [""])):
        if not doubled:
            doubled = line.endswith("\r") and following == "\r\n"
            yield line + "\n" * doubled
        else:
            doubled = False


def _delimiter(path: str, head: list[str], options: File) -> str:
    """The one that splits the most lines alike."""
    head = head[max((options.header_line or 1) - 1, 0) :]
    present = [delimiter for delimiter in DELIMITERS if any(delimiter in line for line in head)]
    if not present:
        return ","
    if len(head) > 1 and not any(mark in head[0] for mark in present) and all(map(DECIMAL_COMMA.fullmatch, head[1:])):
        return ";"

    def fit(delimiter: str) -> tuple[bool, int, bool]:
        widths: list[int] = []
        with suppress(csv.Error):
            rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True, quoting=_quoting(options))
            widths.extend(len(row) for row in rows if any(map(str.strip, row)))
        width = header.usual_width(widths)
        limits.check_columns(path, width)
        return width > 1, widths.count(width) - widths.count(1), widths[:1] == [width]

    best = max(present, key=fit)
    return best if fit(best)[0] else ","


def _is_spaced(head: list[str], delimiter: str) -> bool:
    """Whether a space follows each delimiter as a matter of style. Elsewhere a leading space belongs to its value."""
    fullest = max(islice(head, grid.TITLE_ROWS), key=lambda line: line.count(delimiter))
    names = next(line for line in head if line.count(delimiter) * 2 >= fullest.count(delimiter)).rstrip()
    names = names.rstrip(delimiter)
    return delimiter != " " and 0 < names.count(delimiter) == names.count(f"{delimiter} ")


def _quoting(options: File) -> Literal[0, 3]:
    return csv.QUOTE_NONE if options.quote == "none" else csv.QUOTE_MINIMAL


def _rows(path: str, lines: Iterable[str], delimiter: str, spaced: bool, options: File) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, quoting=_quoting(options), strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(
            f"{path}, line {line}: a quoted field is not closed, or text follows its closing quote. Mend the line;"
            ' or set quote: backslash if the file writes \\" inside quotes, or quote: none if it quotes nothing.'
        ) from None
