"""What an anomaly can be about, and the words for it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.model import SEVERITIES, Cause, Group, group_key, group_text

Slot = tuple[Cause, str]  # a cause and a series; a table has at most one open anomaly in each

# How the type ends, and how the description does.
WORDS = {
    "deviation": ("Deviation", "moved too far from its previous value"),
    "iqr": ("Deflection", "is outside the interquartile range of its earlier values"),
    "auto": ("Outlier", "is outside its learned band"),
    "change": ("Change", "changed by an amount outside its limits"),
    "percent_change": ("Change", "changed by a percentage outside its limits"),
    "limits": ("Violation", "is outside its limits"),
    "loads": ("Violation", "shows that a load is missing"),
    "error": ("Error", "could not be measured"),
}


@dataclass(frozen=True, slots=True)
class Subject:
    """A series that may fail, a check that may err, or (with no check) a table or source that may be in trouble."""

    cause: Cause
    table: Table
    check: Check | None = None
    group: Group = field(default_factory=dict)

    @property
    def slot(self) -> Slot:
        if self.check is None:
            return self.cause, ""
        return self.cause, self.check.key + group_key(self.group) if self.cause == "failure" else self.check.identity

    @property
    def method(self) -> str:
        return self.check.expect.method if self.check and self.cause == "failure" else "error"

    def repaired_by_pass(self, time: datetime, failed: datetime) -> bool:
        """Where each scan reads all the data that the last one did, a pass speaks for the data that failed."""
        if self.check is None or self.cause == "error":
            return True
        if self.check.metric == "freshness" and time < failed:  # every stale table was fresh once
            return False
        return self.check.whole_table and not self.check.expect.uses_history and self.check.metric != "schema_changes"

    @property
    def baseline_follows(self) -> bool:
        """A lasting fault soon passes, since it is held against itself."""
        return self.method in ("change", "percent_change", "deviation", "iqr")

    def fields(self) -> dict[str, Any]:
        """The fields of its anomaly that follow from the configuration."""
        table = self.table
        shared = {"source": table.source, "table": table.table, "cause": self.cause, "series": self.slot[1]}
        return shared | {"method": self.method} | (self._of_check(self.check) if self.check else self._of_table())

    def _of_check(self, check: Check) -> dict[str, Any]:
        kind, what = WORDS[self.method]
        where = f" where {group_text(self.group)}" if self.group else ""
        return {
            "object_type": "column" if check.column else self.table.object_type,
            "check": check.name,
            "check_id": check.identity,
            "metric": check.metric,
            "column": check.column,
            "group": self.group,
            "type": f"{check.metric.replace('_', ' ').title()} {kind}",
            "description": f"'{check.name}' on {self.table.label}{where} {what}",
            "severity": check.severity,
            "tags": check.tags,
            "owner": check.owner or self.table.owner,
            "routes": check.routes,
            "runbook": check.runbook,
        }

    def _of_table(self) -> dict[str, Any]:
        """It stands for every check that cannot run, so it reaches all who would hear of any of them."""
        table, checks = self.table, self.table.checks
        is_source, noun = table.object_type == "source", table.object_type.title()
        gravest = max((check.severity for check in checks), key=SEVERITIES.index, default="warning")
        return {
            "object_type": table.object_type,
            "type": f"{noun} {'Unreachable' if is_source else 'Unreadable'}",
            "description": f"{noun} {table.label} {'cannot be reached' if is_source else 'could not be scanned'}",
            "severity": "critical" if is_source else gravest,
            "tags": tuple(sorted({tag for check in checks for tag in check.tags})),
            "owner": table.owner,
            "routes": tuple(sorted({route for check in checks for route in check.routes})),
        }


def id_prefix(table_key: str) -> str:
    """Lets one range query find a table's anomalies. Tables may share a prefix, so filter what it finds."""
    return table_key[:4]
