"""An anomaly as the command line, the API and webhooks show it."""

from typing import Any

from rowbell.model import Anomaly

FIELDS = (
    *("id", "source", "table", "column", "check", "metric", "group", "object_type", "object_name"),
    *("type", "method", "description", "severity", "owner", "runbook"),
    *("status", "recovered", "occurrences", "value", "lower", "upper", "remarks", "explanation"),
    *("assignee", "executed_by", "updated_by", "job_id", "version"),
)
TIMES = ("since", "latest", "detected_at", "profiled_at", "updated_at")


def document(anomaly: Anomaly) -> dict[str, Any]:
    """Holds only what JSON can."""
    return {
        **{name: getattr(anomaly, name) for name in FIELDS},
        "tags": list(anomaly.tags),
        **{name: getattr(anomaly, name).isoformat() for name in TIMES},
    }


def full_document(anomaly: Anomaly) -> dict[str, Any]:
    """With its timeline too."""
    timeline = [entry._asdict() | {"time": entry.time.isoformat()} for entry in anomaly.timeline]
    return document(anomaly) | {"timeline": timeline}
