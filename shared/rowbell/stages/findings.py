"""What a scan found, as the document that `--format json` prints, and the exit code that it earns."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.messages import Verdicts
from rowbell.model import SEVERITIES, Result, Severity


class Finding(NamedTuple):
    table: Table
    check: Check | None  # None where trouble kept a profile or a glob from becoming checks
    result: Result

    @property
    def severity(self) -> Severity:
        return self.check.severity if self.check else "warning"

    @property
    def unmeasured(self) -> bool:
        return self.check.unmeasured(self.result.outcome) if self.check else True


def findings(scans: Sequence[Verdicts]) -> Iterator[Finding]:
    for verdicts in scans:
        checks = {check.name: check for check in verdicts.scan.request.checks(verdicts.table)}
        for result in verdicts.results:
            yield Finding(verdicts.table, checks.get(result.check), result)


def exit_code(found: Sequence[Finding], fail_on: Severity = "warning", strict: bool = False) -> int:
    unjudged = strict and (not found or any(each.result.outcome in ("learning", "no_data") for each in found))
    if unjudged or any(each.unmeasured for each in found):
        return 3
    serious = SEVERITIES[SEVERITIES.index(fail_on) :]
    return int(any(each.result.outcome == "fail" and each.severity in serious for each in found))


def result_document(finding: Finding) -> dict[str, Any]:
    table, check, result = finding
    return {
        "check": result.check,
        "source": table.source,
        "table": table.table or None,
        "column": check and check.column,
        "metric": check and check.metric,
        "group": result.group,
        "time": _iso(result.time),
        "value": result.value,
        "lower": result.lower,
        "upper": result.upper,
        "outcome": result.outcome,
        "severity": finding.severity,
        "message": result.message or None,
    }


_iso = lru_cache(maxsize=4096)(datetime.isoformat)
