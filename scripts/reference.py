"""Prints docs/checks.md, from the definitions of the metrics and rules. `make docs` saves it."""

import re
from typing import Literal, get_args, get_origin

from rowbell.measure import formats
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Definition, Parameter, Time
from rowbell.stages.checks import CHECK_KEYS, parameter_keys

PAGE = """\
# Metrics and rules

<!-- Written by `make docs` from shared/rowbell/measure and scripts/reference.py. Edit those, not this page. -->

A check names one `metric` or one `rule`, with the keys that it takes:

```yaml
- {{metric: percentile, column: amount, p: 95, bucket: day}}
- {{rule: matches, column: sku, pattern: '^SKU-\\d{{8}}$', unit: percent, expect: {{max: 0.5}}}}
```

Every check also takes {common}.

In the tables, a key in [square brackets] may be left out, and the words after a column's key are the types that suit
it. On another type, the check is an `error` that says so.

| Type | Columns |
|---|---|
| number | integers, decimals and floats |
| text | text, and types with one exact text form, such as UUIDs and enums |
| time | dates and timestamps. For `freshness` and `not_in_future`, also numbers and text that the table's `time` gives a `format` |
| comparable | all whose values can be compared for equality, so not JSON or geometry |

## Metrics

Percentages run from 0 to 100. Statistics of numbers leave out NULL, NaN and infinities. Where a value cannot be computed,
as for the mean of no rows, the outcome is `no_data`.

| `metric` | Keys | Value | With no rows | Default `expect` |
|---|---|---|---|---|
{metrics}

## Rules

A rule's value is the number of rows that break it, or with `unit: percent` their share of all rows. With no rows the
number is 0 and the share is `no_data`. NULL breaks only `not_null` and `not_empty`. Bounds are inclusive. Text is
compared exactly: case, accents and trailing spaces count.

| `rule` | Keys | A row breaks it when | Default `expect` |
|---|---|---|---|
{rules}

## Formats

For the rule `format`, and for `of` in `count` and `percent`. The whole value must match the pattern. A number column
is held to the range of `latitude` (-90 to 90) and `longitude` (-180 to 180).

| `format` | Shape |
|---|---|
{formats}

## Types

For the rule `type` on a text column, the whole value must match the pattern. Every value is a `text`.

| `type` | Shape |
|---|---|
{types}
"""  # noqa: E501


def row(*cells: str) -> str:
    return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"


def code(words: object) -> str:
    return ", ".join(f"`{word}`" for word in words)


def key(name: str, parameter: Parameter) -> str:
    text = f"`{name}`" if parameter.required and parameter.annotation is not Time else f"[`{name}`]"
    choices = [each for each in (parameter.annotation, *get_args(parameter.annotation)) if get_origin(each) is Literal]
    if parameter.suits:
        return f"{text} ({parameter.suits.label})"
    if choices and name not in ("format", "type"):
        return f"{text} ({code(get_args(choices[0]))})"
    return f"{text} (SQL)" if parameter.is_sql else text


def definition_row(definition: Definition) -> str:
    keys = [key(name, definition.parameters[name]) for name in parameter_keys(definition) if name != "unit"]
    notes = {
        "It ignores windows and strategy.": not definition.sliced,
        "It needs `lookback`, `bucket` or an incremental scan.": definition.needs_window,
        "Its kind of comparison is locked by its first scan.": definition.locks,
    }
    meaning = " ".join([definition.meaning, *(note for note, holds in notes.items() if holds)])
    expect = definition.expect()
    limits = ", ".join(f"{name}: {bound}" for name in ("min", "max") if (bound := getattr(expect, name)) is not None)
    default = f"`{{{limits}}}`" if limits else "`auto`" + (f", {definition.side} side" if definition.side else "")
    empty = ["`no_data`" if definition.empty is None else "0"] if definition.family == "metric" else []
    return row(f"`{definition.name}`", ", ".join(keys), meaning, *empty, default)


def shapes(patterns: dict) -> str:
    def readable(pattern: str) -> str:
        short = pattern.replace(formats.DATE, "<a real day, as YYYY-MM-DD>")
        return re.sub("[\t\r]", lambda found: ascii(found[0])[1:-1], short)

    return "\n".join(row(f"`{name}`", f"`{readable(pattern)}`") for name, pattern in patterns.items())


def rows(family: str) -> str:
    return "\n".join(definition_row(each) for _, each in sorted(DEFINITIONS.items()) if each.family == family)


if __name__ == "__main__":
    parts = {"metrics": rows("metric"), "rules": rows("rule"), "common": code(CHECK_KEYS)}
    print(PAGE.format(**parts, formats=shapes(formats.FORMATS), types=shapes(formats.TYPES)), end="")
