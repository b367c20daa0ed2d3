"""What a closed anomaly leaves behind, so that what was dealt with is not raised again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from rowbell.anomalies.points import forgotten, with_results
from rowbell.model import ROWBELL, Anomaly, Cause, Point, Result, Status

KEPT = timedelta(days=7)  # after scans have moved past its points, in case an old scan time is run again
ABANDONED = timedelta(days=30)  # with no result at all, as when its group is retired


@dataclass(frozen=True, kw_only=True, slots=True)
class Hush:
    """Its points open no other anomaly. While it is holding, neither do new ones that are no further outside."""

    id: str  # the anomaly's
    cause: Cause
    series: str
    check_id: str | None
    status: Status
    by_person: bool
    points: tuple[Point, ...]
    highest: Point | None  # the worst that were accepted, above the band and below it
    lowest: Point | None
    ended: bool  # the series has since passed, or moved further outside
    sequence: int

    @property
    def holding(self) -> bool:
        return self.status in ("allowed", "void") and not self.ended


def hush_of(anomaly: Anomaly) -> Hush:
    above = [(p.value, p) for p in anomaly.failing if _excess(p, 1) > 0]
    below = [(p.value, p) for p in anomaly.failing if _excess(p, -1) > 0]
    return Hush(
        id=anomaly.id,
        cause=anomaly.cause,
        series=anomaly.series,
        check_id=anomaly.check_id,
        status=anomaly.status,
        by_person=anomaly.updated_by != ROWBELL,
        points=anomaly.failing,
        highest=max(above)[1] if above else None,
        lowest=min(below)[1] if below else None,
        ended=anomaly.recovered,
        sequence=anomaly.sequence,
    )


def sift(hush: Hush, results: Sequence[Result]) -> tuple[Hush, list[Result]]:
    """The hush after these results, and the results less the failures that it keeps quiet."""
    known = {point.time: point for point in hush.points}
    latest = max(known, default=None)
    kept, quiet, repaired = [], [], set()
    for result in results:
        if result.outcome == "pass":
            repaired.add(result.time)
            if not hush.ended and (latest is None or result.time >= latest or hush.cause != "failure"):
                hush = replace(hush, ended=True)
        elif result.time in known or forgotten(hush.points, result.time):
            if hush.status == "corrected" or not _further_outside(hush, result, known.get(result.time)):
                continue
            hush = replace(hush, ended=True)
        elif hush.holding:
            if not _further_outside(hush, result, None):
                quiet.append(result)
                continue
            hush = replace(hush, ended=True)
        kept.append(result)
    # A point that is void keeps its place though it passes: it may pass only because it was voided.
    points = [point for point in hush.points if point.time not in repaired or hush.status == "void"]
    return replace(hush, points=with_results(points, quiet)), kept


def is_spent(hush: Hush, earliest: datetime | None, at: datetime) -> bool:
    """`earliest` is the first point of its series that a scan of its check reported."""
    if not hush.points:
        return not hush.holding
    if earliest is None:
        return at - hush.points[-1].time > ABANDONED
    return not hush.holding and earliest - hush.points[-1].time > KEPT


def _further_outside(hush: Hush, result: Result, before: Point | None) -> bool:
    """Both in value and in distance from the band, so that a band that shifts under a steady value raises nothing."""
    for side, worst in ((1, hush.highest), (-1, hush.lowest)):
        if (excess := _excess(result, side)) > 0:
            accepted = [point for point in (worst, before) if point]
            return all(
                side * ((result.value or 0) - (p.value or 0)) > 0 and excess > _excess(p, side) for p in accepted
            )
    return False


def _excess(point: Point | Result, side: int) -> float:
    """How far a value is above its band (side 1) or below it (side -1)."""
    bound = point.upper if side > 0 else point.lower
    return 0 if point.value is None or bound is None else side * (point.value - bound)
