"""Users' patterns in an engine's own spelling: regular expressions as RE2 reads them, and formats of times.

PostgreSQL, PCRE, ICU and Joni each have their own idea of `$`, `.`, `\\w`, `\\b`, flags and what is special in
brackets. So all of these are written out, in the plain forms on which they agree.
"""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import pairwise

from rowbell.errors import MeasureError

Ranges = list[tuple[int, int]]
# Each is the first and last characters of its ranges, in order.
CLASSES = {
    "d": "09", "w": "09AZ__az", "s": "\t\n\f\r  ", "alnum": "09AZaz", "alpha": "AZaz", "ascii": "\x01\x7f",
    "blank": "\t\t  ", "cntrl": "\x01\x1f\x7f\x7f", "digit": "09", "graph": "!~", "lower": "az", "print": " ~",
    "punct": "!/:@[`{~", "space": "\t\r  ", "upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
}  # fmt: skip
CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Engines differ on where a numeric escape ends, so other characters stand as they are.
ESCAPES = {"\t": r"\t", "\n": r"\n", "\f": r"\f", "\r": r"\r", "\0": r"\000"}
WORD = "[0-9A-Za-z_]"
BOUNDARIES = {
    r"\b": f"(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))",
    r"\B": f"(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))",
}
CHARACTER = r"(?:\\x\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\0[0-7]{0,2}|\\[afnrtv]|\\[^0-9A-Za-z]|[^\\])"
CLASS = r"\\[dwsDWS]|\\[pP](?:\{\w+\}|\w)"
PART = re.compile(
    rf"(?P<flags>\(\?[ims]*(?:-[ims]+)?[:)])|(?P<open>\((?:\?P?<\w+>|\?<?[=!])?)|(?P<same>[|*+?]|\{{\d+(?:,\d*)?\}})"
    rf"|\[(?P<members>\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^\]])*)\]|(?P<class>{CLASS})|{CHARACTER}|(?P<other>\\.)",
    re.DOTALL,
)
MEMBER = re.compile(rf"\[:\^?\w+:\]|{CLASS}|(?P<first>{CHARACTER})(?:-(?P<last>{CHARACTER}))?|\\.", re.DOTALL)


def regex(pattern: str, end: str = r"\z") -> str:
    """`end` is how the engine spells the very end of the text."""
    return "".join(_parts(pattern, end)) or "(?:)"


def _parts(pattern: str, end: str) -> Iterator[str]:
    scopes: list[set[str]] = [set()]  # the flags in force, in each open group
    for part in PART.finditer(pattern):
        text, flags = part[0], scopes[-1]
        if part["flags"]:
            on, _, off = text[2:-1].partition("-")
            scopes[-1:] = [*([flags] if text.endswith(":") else []), (flags | set(on)) - set(off)]
            yield "(?:" if text.endswith(":") else ""
        elif part["open"]:
            scopes.append(flags)
            yield "(" if text.endswith(">") else text
        elif text == ")":
            scopes = scopes[:-1] or scopes
            yield text
        elif part["members"] is not None or part["class"]:
            yield _bracket(part["class"] or part["members"], "i" in flags)
        elif text == ".":
            yield r"(?:[^\n]|\n)" if "s" in flags else r"[^\n]"
        elif text in ("^", "$") and "m" in flags:
            yield r"(?<![^\n])" if text == "^" else r"(?![^\n])"
        elif text in ("$", r"\z", r"\Z"):
            yield end
        elif text == "^" or part["same"] or part["other"]:
            yield BOUNDARIES.get(text, text)
        else:
            code = _code(text)
            yield _bracket(text, True) if "i" in flags and code in _cases() else _spelled(code)


def _bracket(members: str, any_case: bool) -> str:
    ranges: Ranges = []
    properties = ""  # such as \p{L}, which is left to the engine
    for member in MEMBER.finditer(members.removeprefix("^")):
        name = member[0]
        if member["first"]:
            ranges.append((_code(member["first"]), _code(member["last"] or member["first"])))
        elif name[1] in "pP":
            properties += f"{name[:2]}{{{name[2:].strip('{}')}}}"
        else:
            ranges += _named(name, any_case)
    ranges = _in_any_case(ranges) if any_case else ranges
    spelled = (_spelled(first) + ("" if first == last else f"-{_spelled(last)}") for first, last in ranges)
    return f"[{'^' * members.startswith('^')}{''.join(spelled)}{properties}]"


def _named(name: str, any_case: bool) -> Ranges:
    bare = name.strip("\\[:^]")
    if not (ends := [ord(character) for character in CLASSES.get(bare.lower(), "")]):
        raise MeasureError(f"The pattern has {name} in brackets, where it means nothing.")
    ranges = list(zip(ends[::2], ends[1::2], strict=True))
    if not (bare.isupper() or "^" in name):
        return ranges
    taken = [(0, 0), *sorted(_in_any_case(ranges) if any_case else ranges), (sys.maxunicode + 1, 0)]
    return [(last + 1, first - 1) for (_, last), (first, _) in pairwise(taken) if first - last > 1]


def _in_any_case(ranges: Ranges) -> Ranges:
    held = {code for code in _cases() if any(first <= code <= last for first, last in ranges)}
    return ranges + [(code, code) for code in sorted({other for code in held for other in _cases()[code]} - held)]


def _code(character: str) -> int:
    if character.startswith((r"\x", r"\u")):
        return min(int(character[2:].strip("{}"), 16), sys.maxunicode)
    if character.startswith(r"\0"):
        return int(character[1:], 8)
    return ord(CONTROLS.get(character[1:], character[-1]))


def _spelled(code: int) -> str:
    character = chr(code)
    return f"\\{character}" if character in r"\.^$|?*+()[]{}-&:" else ESCAPES.get(character, character)


@cache
def _cases() -> dict[int, list[int]]:
    """For each letter that has other cases, all its cases."""
    alike: dict[str, list[int]] = {}
    for letter in map(chr, range(0x1F000)):  # no later character has a case
        folded = letter.casefold() if len(letter.casefold()) == 1 else letter.lower()
        alike.setdefault(folded, []).append(ord(letter))
    return {code: codes for codes in alike.values() if len(codes) > 1 for code in codes}


def time_format(pattern: str, fields: Mapping[str, str], quoted: Callable[[str], str] = str) -> str:
    """A strptime pattern with its fields as the engine names them, and the letters between them `quoted`."""

    def translated(part: re.Match[str]) -> str:
        if part[1] and part[1] not in fields:
            raise MeasureError(f"This source cannot read times with %{part[1]} in their format.")
        return fields[part[1]] if part[1] else quoted(part[0])

    return re.sub(r"%(.)|[A-Za-z]+", translated, pattern)
