"""One anomaly, with all that helps to judge it."""

from dataclasses import dataclass

from pydantic import ConfigDict, Field

from rowbell.model import Anomaly, group_key
from rowbell.stages.mute import mutes
from rowbell.store.anomalies import find
from rowbell.store.jobs import SCANS
from rowbell.store.notices import Mute
from rowbell.store.store import Store
from rowbell.store.tables import HEALTH
from rowbell.web.documents import ShownAnomaly, ShownEntry, ShownPoint, ShownStatement
from rowbell.web.inputs import Input
from rowbell.web.routes import view
from rowbell.web.series import CheckFacts, around
from rowbell.web.visit import Visit


class Length(Input):
    model_config = ConfigDict(extra="ignore")  # mail and chat programs add their own to a notice's link

    points: int | None = Field(None, ge=2, le=1000, description="How many points of the series, up to the failure.")


@dataclass(frozen=True)
class AnomalyInFull:
    anomaly: ShownAnomaly
    timeline: list[ShownEntry]
    table_key: str
    check: CheckFacts | None
    series_key: str
    points: list[ShownPoint]
    statements: list[ShownStatement]
    mutes: list[Mute]


@view("/anomalies/<id>", "anomaly.html")
def anomaly(visit: Visit, given: Length, id: str) -> AnomalyInFull:
    """An anomaly with its series, timeline, SQL and mutes."""
    found = find(visit.store, id).value
    check, points = around(visit.store, found, given.points)
    return AnomalyInFull(
        anomaly=found,
        timeline=list(found.timeline),
        table_key=found.table_key,
        check=check,
        series_key=group_key(found.group),
        points=points,
        statements=_statements(visit.store, found, still_defined=check is not None),
        mutes=[one for one in mutes(visit.store, visit.now) if one.covers(found)],
    )


def _statements(store: Store, anomaly: Anomaly, still_defined: bool) -> list[ShownStatement]:
    """The one that measured it, in the job that found it or, once that has expired, in its table's last."""
    key = anomaly.table_key
    health = store.value(HEALTH, key) if still_defined else None
    for job_id in (anomaly.job_id, *([health.job_id] if health else [])):
        scans = (stored.value for stored in store.query(SCANS, f"{job_id}#{key}-"))
        if found := [it for scan in scans for it in scan.statements if anomaly.check in it.checks]:
            return [it for it in found if not it.error][:1] or found[-1:]  # later ones only sought an explanation
    return []
