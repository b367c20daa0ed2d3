"""Filtering, sorting and summing up anomalies, for the command line and the web alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from rowbell.config.targets import matches
from rowbell.errors import UsageError, suggestion
from rowbell.model import SEVERITIES, STATUSES, Anomaly, ObjectType, Severity

SORTS: dict[str, Callable[[Anomaly], Any]] = {
    "detected_at": lambda anomaly: anomaly.detected_at,
    "updated_at": lambda anomaly: anomaly.updated_at,
    "profiled_at": lambda anomaly: anomaly.profiled_at,
    "severity": lambda anomaly: SEVERITIES.index(anomaly.severity),
    "status": lambda anomaly: STATUSES.index(anomaly.status),
    "occurrences": lambda anomaly: anomaly.occurrences,
    "value": lambda anomaly: (anomaly.value is not None, anomaly.value or 0),
    "table": lambda anomaly: anomaly.object_name.casefold(),
    "check": lambda anomaly: (anomaly.check or "").casefold(),
    "type": lambda anomaly: anomaly.type,
    "method": lambda anomaly: anomaly.method,
    "assignee": lambda anomaly: (anomaly.assignee or "").casefold(),
    "id": lambda anomaly: anomaly.id,
}
NEWEST_FIRST = "-detected_at"
PATTERNS = ("status", "source", "table", "column", "check", "type", "method", "object_type", "assignee", "job_id")


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that is given must hold. A tuple holds names or globs, in any case, of which one must fit."""

    status: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    table: tuple[str, ...] = ()
    column: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    type: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    object_type: tuple[str, ...] = ()
    assignee: tuple[str, ...] = ()  # "" stands for nobody
    job_id: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    severity: Severity | None = None  # and above
    recovered: bool | None = None
    since: datetime | None = None  # detected at or after
    until: datetime | None = None  # detected before
    search: str = ""  # in its id, type, object, description or remarks

    def takes(self, anomaly: Anomaly) -> bool:
        return (
            all(fits(getattr(anomaly, name) or "") for name, fits in self._patterns)
            and (not self.tag or any(matches(tag, self.tag) for tag in anomaly.tags))
            and (self.severity is None or SEVERITIES.index(anomaly.severity) >= SEVERITIES.index(self.severity))
            and self.recovered in (None, anomaly.recovered)
            and (self.since is None or anomaly.detected_at >= self.since)
            and (self.until is None or anomaly.detected_at < self.until)
            and (not self.search or self._finds(anomaly))
        )

    @cached_property
    def _patterns(self) -> list[tuple[str, Callable[[str], bool]]]:
        """Many anomalies share each value, so a glob is tried on it once."""
        return [(name, cache(partial(matches, patterns=given))) for name in PATTERNS if (given := getattr(self, name))]

    def _finds(self, anomaly: Anomaly) -> bool:
        texts = (anomaly.id, anomaly.type, anomaly.object_name, anomaly.description, anomaly.remarks)
        return any(self.search.casefold() in text.casefold() for text in texts)


def ordered(anomalies: Iterable[Anomaly], sort: str = NEWEST_FIRST) -> list[Anomaly]:
    """`sort` is a key of SORTS, after a minus sign for descending order."""
    if (name := sort.removeprefix("-")) not in SORTS:
        raise UsageError(f"Anomalies cannot be sorted by '{name}'.{suggestion(name, SORTS)}")
    ties_broken = sorted(anomalies, key=lambda it: (-SEVERITIES.index(it.severity), it.table, it.description, it.id))
    return sorted(ties_broken, key=SORTS[name], reverse=sort != name)


class Summary(NamedTuple):
    """The anomalies of one type on one object."""

    source: str
    table: str
    object_type: ObjectType
    object_name: str
    type: str
    anomalies: int
    open: int
    first_detected_at: datetime
    last_detected_at: datetime


def summarize(anomalies: Iterable[Anomaly]) -> list[Summary]:
    """The objects with the most anomalies come first."""
    alike: dict[tuple[str, str, ObjectType, str, str], list[Anomaly]] = defaultdict(list)
    for anomaly in anomalies:
        alike[anomaly.source, anomaly.table, anomaly.object_type, anomaly.object_name, anomaly.type].append(anomaly)
    rows = []
    for key, same in sorted(alike.items(), key=lambda item: (-len(item[1]), item[0])):
        times = [anomaly.detected_at for anomaly in same]
        rows.append(Summary(*key, len(same), sum(anomaly.is_open for anomaly in same), min(times), max(times)))
    return rows
