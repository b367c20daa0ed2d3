"""A YAML file as mappings and lists that remember their lines.

A plain value becomes a number or a boolean only if nothing of its spelling is lost. So `NO`, `010`, `1.10`, `12:30`
and dates stay text, and each key that wants another type converts them knowingly.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from bs4.dammit import UnicodeDammit

from rowbell.config.references import fill_variables
from rowbell.errors import UsageError

MOST_BYTES, MOST_VALUES, DEEPEST = 16 * 2**20, 2_000_000, 32
WORDS = {"true": True, "false": False, **dict.fromkeys(("", "~", "null", "Null", "NULL"))}
NUMBER = re.compile(r"-?\d{1,100}(\.\d{1,20})?")


class Line(NamedTuple):
    file: Path
    number: int

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.file}, line {self.number}: {message}{'' if message[-1] in '.?' else '.'}")


class Map(dict[Any, Any]):
    """A mapping that knows its own line and that of each key."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.lines: dict[Any, Line] = {}

    def put(self, key: Any, value: Any, line: Line) -> None:
        self[key], self.lines[key] = value, line

    def at(self, key: Any) -> Line:
        return self.lines.get(key, self.line)

    def part(self, keys: Iterable[str]) -> "Map":
        made = Map(self.line)
        for key in keys:
            if key in self:
                made.put(key, self[key], self.at(key))
        return made

    def over(self, under: "Map") -> "Map":
        """This mapping, with another filling in what it lacks."""
        made = Map(self.line)
        made.update(under | self)
        made.lines = under.lines | self.lines
        return made


class Items(list[Any]):
    def __init__(self, line: Line) -> None:
        self.line = line
        self.lines: dict[Any, Line] = {}

    def at(self, index: Any) -> Line:
        return self.lines.get(index, self.line)


def read(path: Path, environment: Mapping[str, str]) -> Map:
    if not isinstance(document := read_any(path, environment), Map):
        raise Line(path, 1).error("the file must hold keys such as `sources:` and `tables:`")
    return document


def read_any(path: Path, environment: Mapping[str, str]) -> Any:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise UsageError(f"There is no {path}. Name a file with -c, or write one with `rowbell init`.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(raw) > MOST_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MOST_BYTES // 2**20} MiB.")
    text = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    try:
        return _Builder(path, environment).build(text)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = Line(path, text.encode()[: error.position].count(b"\n") + 1)
        raise line.error("this line holds a control character. Remove it") from None


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> UsageError:
    """The line itself is not shown: it may hold a password."""
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    begun = error.context_mark.line + 1 if error.context_mark else number
    written = "".join(text.splitlines()[number - 1 : number])
    if pasted := re.search(r"^ *(\w+:)?\xa0", text, re.MULTILINE):
        number, hint = text.count("\n", 0, pasted.start()) + 1, "Replace its no-break spaces with plain ones"
    elif written.startswith("```"):
        hint = "Remove the lines of backticks"
    elif written.lstrip(" ").startswith("\t"):
        hint = "Indent with spaces, not tabs"
    elif "escape" in str(error.problem):
        hint = "Put text with backslashes in 'single quotes'"
    elif "${" in written:
        hint = 'Between brackets or braces, put a reference in quotes: "${NAME}"'
    else:
        hint = "Check the indentation, brackets and quotes; text with ': ', '#', '*' or '%' needs quotes"
    context = f", {error.context} that begins on line {begun}" if begun != number else ""
    return Line(path, number).error(f"this is not valid YAML: {error.problem}{context}. {hint}")


class _Builder:
    """Builds from the parser's events, so that the limits hold before any memory or stack is spent."""

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self.path, self.environment = path, environment
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def build(self, text: str) -> Any:
        self.events = yaml.parse(text, Loader=yaml.CSafeLoader)
        starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
        documents = [(self.line(start), self.value(next(self.events), 0)) for start in starts]
        documents = [(line, value) for line, value in documents if value is not None]
        if len(documents) > 1:
            raise documents[1][0].error("a second document begins here. Remove the `---`, or use `include`")
        return documents[0][1] if documents else None

    def line(self, event: Any) -> Line:
        return Line(self.path, event.start_mark.line + 1)

    def value(self, event: Any, depth: int) -> Any:
        line, before = self.line(event), self.values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise line.error("there is no anchor for this alias. If it is a glob, put it in quotes")
            made, size = self.anchors[event.anchor]
            self.values += size
        elif depth > DEEPEST:
            raise line.error(f"the nesting is deeper than the limit of {DEEPEST}")
        elif event.tag not in (None, "tag:yaml.org,2002:str"):
            raise line.error("YAML tags are not used here. Put text that starts with ! in quotes")
        else:
            self.values += 1
            if isinstance(event, yaml.ScalarEvent):
                made = self.scalar(event, line)
            else:
                made = (
                    self.mapping(line, depth) if isinstance(event, yaml.MappingStartEvent) else self.items(line, depth)
                )
            if event.anchor:
                self.anchors[event.anchor] = made, self.values - before
        if self.values > MOST_VALUES:
            raise line.error(f"with its aliases, the file holds more than the limit of {MOST_VALUES:,} values")
        return made

    def scalar(self, event: Any, line: Line) -> Any:
        text: str = event.value
        if "${" in text:
            try:
                return fill_variables(text, self.environment)
            except KeyError as error:
                raise line.error(f"the environment variable {error.args[0]} is not set") from None
        if event.style or event.tag:
            return text
        if found := NUMBER.fullmatch(text):
            number = float(text) if found[1] else int(text)
            return number if str(number) == text else text
        return WORDS.get(text, text)

    def items(self, line: Line, depth: int) -> Items:
        made = Items(line)
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            made.lines[len(made)] = self.line(event)
            made.append(self.value(event, depth + 1))
        return made

    def mapping(self, line: Line, depth: int) -> Map:
        made, merged = Map(line), []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            at = self.line(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise at.error("a key must be plain text. Put a value that starts with { or [ in quotes")
            key, value = event.value, self.value(next(self.events), depth + 1)
            if key == "<<":
                merged += value if isinstance(value, Items) else [value]
            elif key in made:
                raise at.error(f"'{key}' is already set on line {made.at(key).number}. Keep one of them")
            else:
                made.put(key, value, at)
        for other in merged:
            if not isinstance(other, Map):
                raise line.error("`<<` merges only mappings")
            made = made.over(other)
        return made
