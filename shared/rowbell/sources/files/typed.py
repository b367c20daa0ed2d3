"""Gives each column of text the type that all its values have.

A few values rule most readings out. DuckDB then holds every value against the rest, in passes that columns share.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from rowbell.config.source import File
from rowbell.sources.duckdb import type_of
from rowbell.sources.engine import Column
from rowbell.sources.files import header, readings
from rowbell.sources.files.readings import Reading
from rowbell.sources.files.selection import Run, literal

PAD = "[ \t]*"
MISSING = rf"{PAD}(?i:na|n/a|null|\\n)?{PAD}"
WORTH_TRYING = re.compile(r"\d|^(true|false|[-+]?(nan|inf|infinity))$", re.IGNORECASE)
SAMPLE = 100
SAFE_LENGTH = 15  # digits that a double always keeps
DECIMAL_DIGITS = 38
AMBIGUOUS_DATES = (
    "The dates in column '{}' are ambiguous: the order of day and month cannot be told."
    " Set date_format on the file, such as '%d/%m/%Y' or '%m/%d/%Y'."
)
AMBIGUOUS_NUMBERS = (
    "The numbers in column '{}' are ambiguous: a mark before three digits may part thousands or start a fraction."
    " Set decimal on the file to ',' or '.'."
)


class TextColumn(NamedTuple):
    name: str
    text: str  # SQL for its cells
    marks: str = ".,"  # the decimal marks that its numbers may have; none if it cannot hold numbers


class Typed(NamedTuple):
    column: Column
    convert: str  # SQL for its value, with @ for the text


@dataclass
class Trial:
    """A column, the readings not yet tried on it, and those that held. More than one holds only if they disagree."""

    source: TextColumn
    sample: list[str]
    untried: Iterator[list[Reading]] = field(default_factory=lambda: iter(()))
    held: list[Reading] = field(default_factory=list)
    longest: int = 0


def type_columns(run: Run, table: str, columns: Sequence[TextColumn], options: File, semicolons: bool) -> list[Typed]:
    trials, empty = _sampled(run, table, columns)
    for trial in trials:
        if trial.sample and trial.source.name not in options.text_columns:
            trial.untried = _fitting(trial, options)
    while tried := [(trial, rivals) for trial in trials if not trial.held and (rivals := next(trial.untried, None))]:
        _try(run, table, tried)
    _settle_marks(trials, semicolons or options.decimal == ",")
    return [
        Typed(Column(trial.source.name, "text", "NULL"), "@") if trial.source in empty else _typed(run, table, trial)
        for trial in trials
    ]


def _sampled(run: Run, table: str, columns: Sequence[TextColumn]) -> tuple[list[Trial], set[TextColumn]]:
    """Each column with some of its values, and the columns that are all NULL."""
    rows = run(f"SELECT {', '.join(column.text for column in columns)} FROM {table} LIMIT {SAMPLE}").rows
    trials = [Trial(column, _present([row[n] for row in rows])) for n, column in enumerate(columns)]
    sparse = [trial for trial in trials if not trial.sample]
    asked = [
        [f"count({text})", f"min(CASE WHEN NOT regexp_full_match({text}, {literal(MISSING)}) THEN {text} END)"]
        for text in (trial.source.text for trial in sparse)
    ]
    empty = set()
    for trial, (count, value) in zip(sparse, _ask(run, table, asked), strict=True):
        trial.sample = _present([value])
        if not count:
            empty.add(trial.source)
    return trials, empty


def _present(values: list[str | None]) -> list[str]:
    missing = re.compile(MISSING).fullmatch
    return [value.strip(" \t") for value in dict.fromkeys(values) if value and not missing(value)]


def _fitting(trial: Trial, options: File) -> Iterator[list[Reading]]:
    marks = options.decimal if options.decimal and trial.source.marks != "." else trial.source.marks
    if WORTH_TRYING.search(trial.sample[0]):
        for rivals in _readings(trial.sample, marks, options.date_format):
            if fitting := [reading for reading in rivals if all(map(reading.fits, trial.sample))]:
                yield fitting


def _readings(sample: list[str], marks: str, date_format: str | None) -> Iterator[list[Reading]]:
    """Most likely first. Readings in one list are rivals: one text may have both, with different values."""
    if date_format:
        yield from ([reading] for reading in readings.stated_dates(date_format))
    if marks:
        yield [readings.BOOLEAN]
        for rivals in chain(readings.NUMBERS, readings.money(sample)):
            yield [reading for reading in rivals if (reading.mark or "") in marks]
    yield from ([reading] for reading in readings.ISO)
    yield from ([reading] for reading in chain.from_iterable(map(readings.dates, readings.PLAIN_DAYS)))
    # A stray row in the other order must not overturn the order that was stated.
    if not date_format:
        yield from readings.rival_dates(sample)


def _try(run: Run, table: str, tried: list[tuple[Trial, list[Reading]]]) -> None:
    asked = [_evidence(trial.source.text, reading, len(rivals) > 1) for trial, rivals in tried for reading in rivals]
    answers = _ask(run, table, asked)
    for trial, rivals in tried:
        held: dict[int, Reading] = {}
        for reading, (holds, values, longest) in zip(rivals, answers, strict=False):
            trial.longest = longest
            if holds:
                held.setdefault(values, reading)
        trial.held = list(held.values())


def _evidence(text: str, reading: Reading, rivalled: bool) -> list[str]:
    """Whether the reading holds, a digest of the values that it gives, and the longest text."""
    value = reading.value(text)
    shaped = f"regexp_full_match({reading.respelled(text)}, {literal(f'{PAD}(?:{reading.pattern}){PAD}')})"
    missing = f"regexp_full_match({text}, {literal(PAD if reading == readings.BOOLEAN else MISSING)})"
    # A number of the right shape always converts; a date may still be the 30th of February.
    valid = f"{value} IS NOT NULL" if reading.declared not in ("BIGINT", "DOUBLE") else "true"
    holds = f"bool_and(CASE WHEN {shaped} THEN {valid} ELSE {missing} END)"
    if reading.witness:
        holds += (
            f" AND bool_or(regexp_matches({reading.respelled(text)}, {literal(reading.witness)}) AND NOT {missing})"
        )
    # Rival numbers differ in type, and so always in value.
    digest = f"sum(hash({text}, {value}))" if rivalled and not reading.mark else literal(reading.declared)
    return [holds, digest, f"max(strlen({text}))"]


def _ask(run: Run, table: str, asked: list[list[str]]) -> Iterator[tuple[Any, ...]]:
    """The answers to groups of aggregates, group by group."""
    for start in range(0, len(asked), 200):
        groups = asked[start : start + 200]
        row = iter(run(f"SELECT {', '.join(chain.from_iterable(groups))} FROM {table}").rows[0])
        for group in groups:
            yield tuple(next(row) for _ in group)


def _settle_marks(trials: list[Trial], commas_likely: bool) -> None:
    """1.234 and 1,234 follow the table's other numbers. Where those are silent, only 1.234 has a usual meaning."""
    shown = {trial.held[0].mark for trial in trials if len(trial.held) == 1 and trial.held[0].declared == "DOUBLE"}
    for trial in trials:
        if not trial.held or not trial.held[0].mark:
            continue
        first = trial.held[0]
        if len(trial.held) > 1:
            marks = shown or ({"."} if first.mark == "." and not commas_likely else set())
            trial.held = [reading for reading in trial.held if reading.mark in marks] or trial.held
        elif (first.declared, first.mark) == ("BIGINT", ",") and not commas_likely and "," not in shown:
            trial.held = []  # 192.168.100.200


def _typed(run: Run, table: str, trial: Trial) -> Typed:
    name = trial.source.name
    if not trial.held:
        return Typed(Column(name, "text", "VARCHAR", hint=_why_text(trial)), "@")
    reading, *rivals = trial.held
    if rivals:
        problem = (AMBIGUOUS_NUMBERS if reading.mark else AMBIGUOUS_DATES).format(name)
        present = f"CASE WHEN NOT regexp_full_match(@, {literal(MISSING)}) THEN @ END"
        return Typed(Column(name, "text", "VARCHAR", problem), present)
    if reading.declared == "DOUBLE" and trial.longest > SAFE_LENGTH:
        reading = _exact(run, table, trial.source.text, reading)
    hint = " To keep it as text, list it in the file's text_columns."
    return Typed(Column(name, type_of(reading.declared), reading.declared, hint=hint), reading.value("@"))


def _why_text(trial: Trial) -> str:
    """For a column that mostly looks like something else."""
    [(kind, _)] = Counter(map(header.kind, trial.sample)).most_common(1) or [(None, 0)]
    if kind == "date":
        return " Its values are not all real dates of one spelling: mend them, or set date_format or null_values."
    if kind != "number":
        return ""
    if not trial.source.marks:
        return " Its numbers are in quotes: set decimal on the file to '.' or ',' to read them as numbers."
    if any(re.fullmatch(r"0\d+|\d{16,}", value) for value in trial.sample):
        return " It has leading zeros or more than 15 digits, as identifiers do."
    return " Its values are not all numbers of one spelling: mend them, or list those that mean nothing in null_values."


def _exact(run: Run, table: str, text: str, reading: Reading) -> Reading:
    """A decimal, if a double would change some value's digits and a decimal can hold them all."""
    digits = reading.value(text).removeprefix("TRY_CAST(").removesuffix(" AS DOUBLE)")
    kept = "trim(replace({}, '.', ''), '+-0 \t')".format
    changes, plain, whole, scale = run(
        f"SELECT bool_or(CASE WHEN strlen(digits) > {SAFE_LENGTH} THEN"
        f" {kept('digits')} <> {kept('split_part(digits::DOUBLE::VARCHAR, chr(101), 1)')} END),"
        " bool_and(NOT regexp_matches(digits, '[eEnN]')),"
        " max(strlen(split_part(digits, '.', 1))), max(strlen(split_part(digits, '.', 2)))"
        f" FROM (SELECT trim({digits}) AS digits FROM {table}) WHERE TRY_CAST(digits AS DOUBLE) IS NOT NULL"
    ).rows[0]
    if not (changes and plain) or whole + scale > DECIMAL_DIGITS:
        return reading
    declared = f"DECIMAL({DECIMAL_DIGITS},{scale})"
    return reading._replace(declared=declared, convert=reading.convert.replace(" AS DOUBLE)", f" AS {declared})"))
