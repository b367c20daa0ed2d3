"""Sorts files into tables: a folder may hold different tables, or the parts of one."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from rowbell.sources.files.formats import named_format

PART_FOLDER = re.compile(r"[^=]+=.*|[\d_.T:-]+")
SERIAL = re.compile(r"(?=[a-f]{0,7}\d)[0-9a-f]{8}|\d")  # where a date, a counter or a uuid begins
BARE_PART = re.compile(r"[^.]*\d[^.]*(\.gz)?")  # as Athena and Firehose name theirs
SUFFIX = re.compile(r"(\.[A-Za-z]\w*)*$")
Alike = Callable[[str, str], bool]  # whether two files have much the same columns


def in_folder(root: str, names: Sequence[str], alike: Alike) -> Iterator[tuple[str, str]]:
    """Each table's name and path. `root` ends with a slash, and `names` are the files below it."""
    own = root.rstrip("/").rpartition("/")[2]
    names = [name for name in names if named_format(name) or BARE_PART.fullmatch(name.rpartition("/")[2])]
    loose, parts, below = [], [], defaultdict(list)
    for name in names:
        folder, slash, rest = name.partition("/")
        if not slash:
            loose.append(name)
        elif PART_FOLDER.fullmatch(folder):
            parts.append(name)
        else:
            below[folder].append(rest)
    if parts:
        between = "**/" if not (loose or below) else "*=*/**/" if "=" in parts[0] else "[0-9]*/**/"
        yield own, f"{root}{between}*{_suffix(parts[-1])}"
    families = defaultdict(list)
    for name in loose:
        stem = name[: len(name) - len(_suffix(name))]
        families[SERIAL.split(stem)[0], _suffix(name), bool(SERIAL.search(stem))].append(name)
    for (prefix, suffix, numbered), family in families.items():
        unnamed = numbered and prefix.strip("_-. ") in ("", "part", "data")
        if not (numbered and (unnamed or len(family) > 1) and alike(root + family[0], root + family[-1])):
            yield from ((table_name(name), root + name) for name in family)
        else:
            first = "" if len(families) == 1 else "[0-9]" if _by_digit(prefix, family) else "[0-9a-f]"
            yield own if unnamed else prefix.strip("_-. "), f"{root}{glob.escape(prefix)}{first}*{suffix}"
    for folder, inside in below.items():
        yield from in_folder(f"{root}{folder}/", inside, alike)


def table_name(path: str) -> str:
    """Of a file; of a glob, what precedes its first wildcard."""
    words = [word for word in re.split(r"[*?\[]", path)[0].split("/") if word.strip(".") and "=" not in word]
    last = words[-1] if words else ""
    return last[: len(last) - len(_suffix(last))].strip("_-. ")


def distinctly_named(tables: Sequence[tuple[str, str]]) -> dict[str, str]:
    """A dot would make a name a schema's, and a wildcard would make it a glob."""
    named: dict[str, str] = {}
    for wish, path in tables:
        plain = re.sub(r"\W+", "_", wish).strip("_") or "data"
        names = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
        named[next(name for name in names if name.lower() not in map(str.lower, named))] = path
    return named


def _by_digit(prefix: str, family: list[str]) -> bool:
    return all(name[len(prefix)].isdigit() for name in family)


def _suffix(name: str) -> str:
    found = SUFFIX.search(name)
    return found[0] if found else ""
