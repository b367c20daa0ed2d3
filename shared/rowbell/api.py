"""Scans from Python, through the same stages as `rowbell scan`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

from rowbell.config.values import parse_time
from rowbell.errors import RowbellError, UsageError, suggestion
from rowbell.model import SEVERITIES, Group, Number, Outcome, Severity, Strategy, group_text
from rowbell.stages.findings import Finding, exit_code, findings, result_document
from rowbell.stages.home import Home, new_request
from rowbell.wiring import fetch_secret, open_home

MOST_NAMED = 20


@dataclass(frozen=True)
class Result:
    """One judged number, with the fields of `rowbell scan --format json`."""

    check: str
    source: str
    table: str | None
    column: str | None
    metric: str | None
    group: Group
    time: datetime
    value: Number | None
    lower: Number | None
    upper: Number | None
    outcome: Outcome
    severity: Severity
    message: str | None

    def __str__(self) -> str:
        group = f" [{group_text(self.group)}]" if self.group else ""
        return f"{self.outcome}: {self.table or self.source}: {self.check}{group}: {self.message or self.value}"


@dataclass(frozen=True)
class Report:
    job_id: str
    results: tuple[Result, ...]
    problems: tuple[Result, ...]  # the results that make the exit code other than 0
    exit_code: int  # as of `rowbell scan`: 0, 1 if a check failed, 3 if something was not measured

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """So that `assert rowbell.scan(...)` cannot pass in silence."""
        return self.ok

    def raise_unless_ok(self) -> None:
        if not self.ok:
            raise ScanFailed(self)


class ScanFailed(RowbellError):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        problems = self.report.problems
        if not problems:
            return "There were no checks to run."
        title = f"{len(problems):,} of {len(self.report.results):,} results did not pass:"
        return "\n  ".join([title, *map(str, problems[:MOST_NAMED]), *["..."] * (len(problems) > MOST_NAMED)])


def scan(
    config: str | PathLike[str] = "rowbell.yaml",
    *,
    tables: Sequence[str] = (),
    tags: Sequence[str] = (),
    at: datetime | str | None = None,
    strategy: Strategy | None = None,
    fail_on: Severity = "warning",
    strict: bool = False,
    dry_run: bool = False,
    state: str | PathLike[str] | None = None,
    stack: str | None = None,
) -> Report:
    """Measures, judges, stores and notifies, as `rowbell scan` does with the options of the same names.

    A failed check is in the report. Bad usage or configuration raises UsageError.
    """
    _choice("strategy", strategy or "full", get_args(Strategy))
    home = open_home(Path(config), Path(state) if state else None, stack)
    return _run(home, _names(tables), at, fail_on, strict, tags=_names(tags), strategy=strategy, dry_run=dry_run)


def scan_frame(
    frame: object,
    checks: Sequence[Mapping[str, Any]],
    *,
    name: str = "frame",
    others: Mapping[str, object] | None = None,
    at: datetime | str | None = None,
    fail_on: Severity = "warning",
    strict: bool = False,
    state: str | PathLike[str] | None = None,
    **table: Any,
) -> Report:
    """Scans a pandas, Polars or Arrow frame with checks that are written as in rowbell.yaml.

    Further keywords are the keys of a table, such as `time` and `timezone`. `others` are the frames that checks refer
    to by name. History is kept only with `state`, a folder, in which each `name` has its own.
    """
    from rowbell.stages.frames import FrameFolder

    if not checks:
        raise UsageError("There are no checks. Give a list such as [{'rule': 'not_null', 'column': 'id'}].")
    frames, entry = {**(others or {}), name: frame}, {**table, "table": name, "checks": checks}
    folder = Path(state, f"{quote(name, safe='')}.frame") if state else None
    home = FrameFolder(frames, entry, folder, fetch_secret=fetch_secret)
    return _run(home, (), at, fail_on, strict, dry_run=folder is None)


def _run(
    home: Home, tables: Sequence[str], at: datetime | str | None, fail_on: Severity, strict: bool, **wishes: object
) -> Report:
    _choice("fail_on", fail_on, SEVERITIES)
    try:
        time = None if at is None else parse_time(at if isinstance(at, str) else at.isoformat())
    except ValueError as error:
        raise UsageError(f"at: {error}.") from None
    request = new_request(home, time, **wishes)
    found = list(findings(home.run(request, tables, lambda done, total: None)))
    problems = tuple(_result(each) for each in found if exit_code([each], fail_on, strict))
    return Report(request.job_id, tuple(map(_result, found)), problems, exit_code(found, fail_on, strict))


def _result(finding: Finding) -> Result:
    document: dict[str, Any] = result_document(finding) | {"time": finding.result.time}
    return Result(**{field: document[field] for field in Result.__dataclass_fields__})


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _choice(name: str, given: str, known: Sequence[str]) -> None:
    if given not in known:
        raise UsageError(f"{name} cannot be '{given}'.{suggestion(str(given), known)}")
