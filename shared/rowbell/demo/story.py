"""Two weeks in the shop's life, through the real stages, on a clock that we wind forward."""

from datetime import UTC, datetime, time, timedelta
from importlib.resources import files
from pathlib import Path

from rowbell.config.references import FetchSecret
from rowbell.demo.data import CENTS_FOR_EUROS, PAYOUT, Shop
from rowbell.messages import Request, Verdicts, new_job_id
from rowbell.model import Status
from rowbell.stages.home import Watcher
from rowbell.stages.local import Folder
from rowbell.stages.triage import change
from rowbell.store.anomalies import open_anomalies

SCANS = 14
# On a day, the owner of a check's anomaly gives it a status and a note.
TRIAGE: dict[int, tuple[str, Status, str]] = {
    CENTS_FOR_EUROS - 2: ("average amount", "corrected", "The APAC checkout sent cents for a day. It is rolled back."),
    PAYOUT - 1: ("main balance", "allowed", "The quarterly payout to sellers."),
}


def tell_story(folder: Path, now: datetime, fetch_secret: FetchSecret, watch: Watcher) -> list[Verdicts]:
    """Leaves a project in the folder, and gives the verdicts of today's scan."""
    shop, path = Shop(folder, now.date()), folder / "rowbell.yaml"
    path.write_bytes((files("rowbell.demo") / "rowbell.yaml").read_bytes())
    moment = now
    home = Folder(path, fetch_secret=fetch_secret, clock=lambda: moment)
    for ago in reversed(range(SCANS)):
        watch(SCANS - ago - 1, SCANS)
        shop.as_of(ago)
        moment = datetime.combine(now.date() - timedelta(days=ago), time(), UTC)
        verdicts = home.run(Request(job_id=new_job_id(moment), at=moment, pinned=True), (), lambda done, total: None)
        if ago in TRIAGE:
            check, status, note = TRIAGE[ago]
            moment += timedelta(hours=9)
            for anomaly in [each for each in open_anomalies(home.store) if each.check == check]:
                by = str(anomaly.owner)
                if batch := change([anomaly.id], home.config, home.store, home.clock, by=by, status=status, note=note):
                    home.tell(batch)
    return verdicts
