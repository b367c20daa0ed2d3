"""Finds the header below any title rows. A row of data is never taken for a title or for the header."""

import re
from collections import Counter
from collections.abc import Sequence

Row = tuple[int, list[str]]  # the number of its line, and its cells

KINDS = {
    "date": re.compile(r"\d{1,4}([-/. ])(\d{1,2}|[A-Za-z]{3,9})\1\d{1,4}([ T,].*)?"),
    "year": re.compile(r"(19|20)\d\d"),  # a name that columns of numbers often have
    "number": re.compile(r"[-+\u2212]?[.,]?\d[\d.,\xa0\u202f]*([eE][-+]?\d+)?"),
}
BODY_ROWS = 60
UNIT = re.compile(r"(?!(?i:na|n/a|null|nan|none|-+|\?)$)[^\d#\\]{1,12}")
SAY_WHICH = "Set header_line to the number of the header's line, or to 0 if there is no header."
OR_SAY_WHICH = "Or set header_line to the line above the first row of data."
TITLE_OR_HEADER = f"it is not clear whether this is a title or the header. {SAY_WHICH}"


class UnclearError(Exception):
    """The line that is in doubt, and what to say about it."""


def filled(cells: Sequence[str]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(cells) if (text := cell.strip())}


def kind(text: str) -> str | None:
    return next((name for name, pattern in KINDS.items() if pattern.fullmatch(text)), None)


def kinds(rows: Sequence[Sequence[str]]) -> dict[int, str]:
    """The columns in which at least half of the values are numbers, or are dates."""
    values = [(column, kind(text)) for cells in rows[-20:] for column, text in filled(cells).items()]
    totals = Counter(column for column, _ in values)
    return {column: name for (column, name), count in Counter(values).items() if name and count * 2 >= totals[column]}


def usual_width(widths: list[int]) -> int:
    """Lone cells above the table are titles, however many. Where they also outnumber it below, they are the table."""
    wide = Counter(width for width in widths if width > 1)
    if not wide:
        return 1
    titles = next(at for at, width in enumerate(widths) if width > 1)
    if titles and (widths[titles:].count(1) > wide.total() or (wide.total() == 1 and titles > 1)):
        return 1
    return max(wide, key=lambda width: (wide[width], width))


def find(head: list[Row]) -> int:
    """The header's index among the first rows, of which the very first is not blank."""
    rows = [at for at, (_, cells) in enumerate(head) if filled(cells)]
    width = usual_width([len(head[at][1]) for at in rows])
    body = [head[at][1] for at in rows if len(head[at][1]) == width][:BODY_ROWS]
    used = len({column for cells in body for column in filled(cells)})
    typed = kinds(body[1:])

    def is_title(at: int) -> bool:
        cells = head[at][1]
        label, *others = filled(cells).values()
        if len(others) == 1 and not kind(label) and (used > 3 or label.endswith(":")):
            return not others[0].endswith(":")  # a detail of the export, such as `Rows, 120`
        if len(cells) == width and others and _is_data(cells, typed):
            return False
        set_apart = len(cells) != width and (label.startswith("#") or at + 1 not in rows)
        return set_apart or (1 + len(others)) * 2 <= used

    at = next((at for at in rows if not is_title(at)), 0)
    if at and _is_data(head[at][1], typed):
        # What was passed over is the header after all, with few names.
        at = max(row for row in rows if row < at)
        if list(filled(head[at][1])) == [0] and len(head[at][1]) > 1:
            raise UnclearError(head[at][0], TITLE_OR_HEADER)
    at = _past_details(head, at, rows, width, typed)
    if at:
        _doubt_titles([head[row] for row in rows if row < at], head[at], typed, alone=at == rows[-1])
    if _is_data(head[at][1], typed):
        raise UnclearError(head[at][0], f"this looks like data, not like column names. {SAY_WHICH}")
    if at + 2 < len(head) and _is_units(head[at + 1][1], typed, len(filled(head[at][1]))):
        raise UnclearError(head[at + 1][0], f"this looks like units or more of the header. Remove it. {OR_SAY_WHICH}")
    return at


def _is_data(cells: list[str], typed: dict[int, str]) -> bool:
    """Whether it has a number above numbers or a date above dates, other than 0, 1, 2 as names."""
    alike = [text for column, text in filled(cells).items() if column in typed and kind(text) == typed[column]]
    return bool(alike) and (len(alike) < 2 or alike != [str(n) for n in range(len(alike))])


def _doubt_titles(titles: list[Row], header: Row, typed: dict[int, str], alone: bool) -> None:
    """Rows are passed over only if they look like titles and what follows looks like a header."""
    names = filled(header[1])
    texts = [text for _, cells in titles for text in filled(cells).values()]
    line, cells = titles[-1]
    # Above nothing but text, a word that touches the table may as well be a column's name.
    plain = not typed and line == header[0] - 1 and not (cells[0] and re.search(r"[ :#=`]", "".join(texts)))
    split_wrongly = any(re.search(r"\S[;|\t]\S", text) for text in names.values())
    values = any(kind(text) and column not in typed for column, text in names.items())
    if plain or split_wrongly or values or (alone and len(filled(cells)) > 1):
        hint = " If the file has one column, set delimiter to a character that it does not hold." * (len(cells) == 1)
        raise UnclearError(titles[0][0], TITLE_OR_HEADER + hint)


def _past_details(head: list[Row], at: int, rows: list[int], width: int, typed: dict[int, str]) -> int:
    """Export details can be as wide as a narrow table. Then a blank line and a row of names follow them."""
    gap = next((row for row in range(at, len(head)) if row not in rows), len(head))
    after = next((row for row in rows if row > gap), None)
    if after is None or after == rows[-1] or not typed or gap - at > 20 or head[after][1] == head[at][1]:
        return at
    names = filled(head[after][1])
    is_names = len(names) == len(head[after][1]) == width and all(
        text[0].isalpha() and not kind(text) for text in names.values()
    )
    if not is_names or any(not UNIT.match(names[column]) for column in typed):
        return at
    if any(_is_data(head[row][1], typed) for row in range(at, gap)):
        raise UnclearError(head[after][0], f"this looks like a second header. {SAY_WHICH}")
    return after


def _is_units(cells: list[str], typed: dict[int, str], named: int) -> bool:
    values = filled(cells)
    units = all(column in typed and UNIT.fullmatch(text) for column, text in values.items())
    return bool(values) and named > 1 and units
