"""The ways in which a column of text may be read as another type.

A pattern is matched by Python on a few values and by DuckDB on all, so it keeps to what both understand.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rowbell.sources.files.selection import literal

Respellings = tuple[tuple[str, str], ...]  # patterns, and what replaces the first match of each


class Reading(NamedTuple):
    declared: str
    pattern: str  # every value has this shape
    convert: str  # SQL that gives the value, or NULL, for the text at @
    witness: str | None = None  # and some value holds this
    mark: str | None = None  # a number's decimal mark
    respellings: Respellings = ()  # made before all the above

    def fits(self, value: str) -> bool:
        for old, new in self.respellings:
            value = re.sub(old, new, value, count=1)
        return bool(re.fullmatch(self.pattern, value, re.ASCII))

    def respelled(self, text: str) -> str:
        return _respelled(self.respellings).replace("@", text) if self.respellings else text

    def value(self, text: str) -> str:
        return self.convert.replace("@", self.respelled(text))


BOOLEAN = Reading("BOOLEAN", "(?i:true|false)", "TRY_CAST(@ AS BOOLEAN)")

# More than 15 digits, a leading zero, or a plus before many digits make an identifier.
INTEGER = Reading("BIGINT", r"-?(?:0|[1-9]\d{0,14})|\+(?:0|[1-9]\d{0,5})", "TRY_CAST(@ AS BIGINT)")
NOT_FINITE = r"(?i:nan|inf|infinity)"
EXPONENT = r"(?:[eE](?:[-+]\d{1,3}|\d{1,2}))?"
FLOAT = Reading(
    "DOUBLE",
    rf"[-+]?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+){EXPONENT}|{NOT_FINITE})",
    "TRY_CAST(@ AS DOUBLE)",
    # Something that 1.234 and 12.345, which may be thousands, do not have.
    witness=r"[eEnN]|\.\d{0,2}(?:\D|$)|\.\d{4}|\d{4}\.|(?:^|\D)0?\.",
    mark=".",
)
MINUS, SPACES = "\u2212", "\xa0\u202f\u2009'\u2019"


def whole_numbers(mark: str | None) -> Reading:
    """Those that people write with marks between thousands, where this is the decimal mark."""
    between = {".": ",", ",": ".", None: SPACES}[mark]
    pattern = rf"[-+{MINUS}]?(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{between}]\d{{3}}){{1,4}})"
    witness = f"[{between}{'' if mark else MINUS}]"
    return Reading("BIGINT", pattern, f"TRY_CAST({_without(between)} AS BIGINT)", witness, mark)


def fractions(mark: str) -> Reading:
    # Plain spaces also group the digits of telephone numbers, so they count only where there are fractions.
    between = f"{'.' if mark == ',' else ','}{SPACES} "
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{between}]\d{{3}})+)"
    pattern = rf"[-+{MINUS}]?(?:{whole}(?:[{mark}]\d+)?|[{mark}]\d+){EXPONENT}"
    return Reading("DOUBLE", pattern, f"TRY_CAST(replace({_without(between)}, ',', '.') AS DOUBLE)", f"[{mark}]", mark)


def money(sample: Sequence[str]) -> Iterator[list[Reading]]:
    """Numbers with one currency's sign, or negative as accountants write them: (1.50) or 1.50-."""
    respellings: Respellings = ((r"^\((.+)\)$|^(.+)-$", r"-\1\2"),)
    if sign := CURRENCY.search("".join(sample)):
        respellings += ((f"^(-?)[{sign[0]}][ \xa0]?|[ \xa0]?[{sign[0]}]$", r"\1"),)
    for rivals in NUMBERS:
        # Without a sign of money, (1) is a footnote and 2- a grade.
        if sign or rivals != [INTEGER]:
            yield [reading._replace(respellings=respellings) for reading in rivals]


def _without(marks: str) -> str:
    return f"replace(regexp_replace(@, {literal(f'[{marks}]')}, '', 'g'), '{MINUS}', '-')"


CURRENCY = re.compile("[$€£¥₹]")
NUMBERS = (
    [INTEGER],
    [FLOAT],
    [fractions("."), whole_numbers(",")],
    [fractions(","), whole_numbers(".")],
    [whole_numbers(None)],
)
ISO_DAY = r"\d{4}-\d\d-\d\d"
ISO_CLOCK = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
ISO = [
    Reading("DATE", ISO_DAY, "TRY_CAST(@ AS DATE)"),
    Reading("TIMESTAMP", f"{ISO_DAY}(?:{ISO_CLOCK})?", "TRY_CAST(@ AS TIMESTAMP)"),
    Reading(
        "TIMESTAMP WITH TIME ZONE", rf"{ISO_DAY}{ISO_CLOCK}(?:Z|[-+]\d\d(?::?\d\d)?)", "TRY_CAST(@ AS TIMESTAMPTZ)"
    ),
]
CLOCK = r"(?:T|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AaPp][Mm])?"
CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%n", " %I:%M:%S %p", " %I:%M %p", " %I:%M:%S.%n %p")
ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
# Each rewrites one spelling into that of the formats.
RESPELLINGS = (
    (r"(\d)(?:T|,? +)(\d\d?:)", r"\1 \2"),
    (r"(:\d\d),", r"\1."),
    (r"(\d)([AaPp][Mm])", r"\1 \2"),
)
ZONE_RESPELLINGS = ((r" ?(Z|UTC|GMT)$", "+00"), (r" ([-+][\d:]+)$", r"\1"))
SHAPES = {"%d": r"\d\d?", "%m": r"\d\d?", "%Y": r"\d{4}", "%y": r"\d\d", "%b": "[A-Za-z]{3,9}", ".": r"\."}
PLAIN_DAYS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %y",
    "%b %d, %Y",
    "%b %d %Y",
)


def dates(day: str, shape: str | None = None) -> list[Reading]:
    """A spelling of the day: alone, with a time, and with a time and a zone."""
    shape = shape or re.sub(r"%.|\.", lambda found: SHAPES[found[0]], day)
    days = [day, day.replace("%b", "%B")] if "%b" in day else [day]
    times = [day + clock for day in days for clock in CLOCKS]
    zoned = _parsed([f"{time}%z" for time in times], RESPELLINGS + ZONE_RESPELLINGS)
    return [
        Reading("DATE", shape, f"{_parsed(days)}::DATE"),
        Reading("TIMESTAMP", f"{shape}(?:{CLOCK})?", f"{_parsed(times + days, RESPELLINGS)}::TIMESTAMP"),
        Reading("TIMESTAMP WITH TIME ZONE", shape + CLOCK + ZONE, f"{zoned}::TIMESTAMPTZ"),
    ]


def stated_dates(pattern: str) -> list[Reading]:
    """What `date_format` says. A pattern for the day alone also serves columns that add a time."""
    # DuckDB would read 26 as the year 26.
    shape = re.sub(r"%-?.|.", lambda found: _shape(found[0]), pattern, flags=re.DOTALL)
    if not re.search("%-?[HIMSTXc]", pattern):
        return dates(pattern, shape)
    declared = "TIMESTAMP WITH TIME ZONE" if re.search("%[zZ]", pattern) else "TIMESTAMP"
    return [Reading(declared, shape, f"{_parsed([pattern])}::{declared}")]


def rival_dates(sample: Sequence[str]) -> Iterator[list[Reading]]:
    """Spellings in digits that do not show their order: each list holds those that one text may have."""
    for mark in "/.-":
        for year in ("%Y", "%y"):
            orders = [("%d", "%m", year), ("%m", "%d", year)]
            # 1.2.10 is a version.
            shape = r"\d\d\.\d\d\.\d\d" if (mark, year) == (".", "%y") else None
            if year == "%y" and _may_start_with_year(sample):
                orders.append((year, "%m", "%d"))
            yield from map(list, zip(*(dates(mark.join(order), shape) for order in orders), strict=True))


def _may_start_with_year(sample: Sequence[str]) -> bool:
    """Days vary more than years do."""
    fields = [found for value in sample if (found := re.match(r"(\d\d)\D\d\d\D(\d\d)", value))]
    return bool(fields) and len({found[1] for found in fields}) <= len({found[2] for found in fields})


def _shape(piece: str) -> str:
    if not piece.startswith("%"):
        return piece if piece.isalnum() or piece == " " else f"\\{piece}" if piece.isascii() else piece
    return SHAPES.get(piece.replace("-", ""), ".+?")


def _respelled(respellings: Respellings) -> str:
    text = "trim(@)"
    for old, new in respellings:
        text = f"regexp_replace({text}, '{old}', '{new}')"
    return text


def _parsed(formats: Sequence[str], respellings: Respellings = ()) -> str:
    listed = ", ".join(map(literal, formats)).replace("@", "' || chr(64) || '")
    return f"try_strptime({_respelled(respellings)}, [{listed}])"
