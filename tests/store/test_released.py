"""A state that a release wrote opens whole in this one, and scanning goes on from it.

When FORMAT is raised, `python -m tests.store.test_released` adds a state of the new format. The old ones never change.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from rowbell.messages import Request, new_job_id
from rowbell.stages.apply import propose, publish
from rowbell.stages.local import Folder
from rowbell.stages.mute import mute, mutes
from rowbell.stages.triage import change
from rowbell.store.anomalies import archived, open_anomalies
from rowbell.store.applied import current
from rowbell.store.history import read_points
from rowbell.store.jobs import jobs
from rowbell.store.store import FORMAT
from rowbell.store.tables import TABLES

RELEASED = Path(__file__).parent / "released"
START = datetime(2026, 3, 1, tzinfo=UTC)
CONFIG = """\
timezone: Europe/Berlin
sources:
  shop: {files: {sales: sales.csv}, profile: {expect: none}}
tables:
  - table: sales
    time: at
    owner: finance
    cursor: id
    strategy: incremental
    checks:
      - {name: new rows, metric: row_count, expect: {change: {min: 0, max: 0}}}
      - {name: daily, metric: sum, column: amount, bucket: day, group_by: [site], expect: {deviation: 50}}
      - {name: cheap, rule: between, column: amount, max: 50, lookback: 9d, where: site = 'a'}
"""


def scanned(folder, days):
    """Two sales a day, one of them far too dear on the third, and a scan on the morning after the last."""
    rows = [
        f"{2 * day + n},{START + timedelta(days=day, hours=9):%F %T},{site},{99 if (day, site) == (2, 'a') else 10}\n"
        for day in range(days)
        for n, site in enumerate("ab")
    ]
    (folder / "sales.csv").write_text("id,at,site,amount\n" + "".join(rows))
    (folder / "rowbell.yaml").write_text(CONFIG)
    now = START + timedelta(days=days, hours=5)
    home = Folder(folder / "rowbell.yaml", folder, fetch_secret={}.__getitem__, clock=lambda: now)
    return home, home.run(Request(job_id=new_job_id(now), at=now, pinned=True), ["sales"], lambda done, total: None)


def write_state():
    with TemporaryDirectory() as name:
        for days in (1, 2, 3):
            home, _ = scanned(Path(name), days)
        [daily] = [anomaly.id for anomaly in open_anomalies(home.store) if anomaly.check == "daily"]
        change([daily], home.config, home.store, home.clock, by="finance", status="allowed", note="A large order")
        mute(home.store, home.config, ["sales"], timedelta(days=30), home.clock(), "finance")
        publish(propose(home.config, home.store), home.store, home.clock(), "finance")
        with closing(sqlite3.connect(Path(name, "state.sqlite"))) as state:
            state.execute("PRAGMA page_size = 1024")
            state.execute("VACUUM INTO ?", [str(RELEASED / f"format-{FORMAT}.sqlite")])


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_state_opens_whole_and_goes_on(tmp_path, version):
    shutil.copy(RELEASED / f"format-{version}.sqlite", tmp_path / "state.sqlite")
    home, scans = scanned(tmp_path, 4)
    [sales] = [verdicts for verdicts in scans if verdicts.table.table == "sales"]

    assert [result[3:7] for result in sales.results if result.check == "new rows"] == [(2, 2, 2, "pass")]
    points = read_points(home.store, sales.table.key, sales.table.checks)
    assert [point.value for point in points["daily"]['["a"]']] == [10, 10, 99, 10]
    assert [anomaly.occurrences for anomaly in open_anomalies(home.store) if anomaly.check == "cheap"] == [2]
    [allowed] = [anomaly for anomaly in archived(home.store) if anomaly.status == "allowed"]
    assert (allowed.group, allowed.timeline[-1].note) == ({"site": "a"}, "A large order")
    assert (len(list(jobs(home.store))), len(mutes(home.store, home.clock()))) == (4, 1)
    assert {stored.value.table for stored in home.store.query(TABLES)} == {"sales", "main.sales"}
    assert current(home.store).config.tables == home.config.tables


if __name__ == "__main__":
    write_state()
