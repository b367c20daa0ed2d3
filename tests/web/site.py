"""A small project with a real history, and ways to ask its app."""

import csv
import json
import shutil
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import count
from typing import NamedTuple
from urllib.parse import urlencode

from bs4 import BeautifulSoup

from rowbell.cli.serve import reopened
from rowbell.messages import Request, new_job_id
from rowbell.stages.local import Folder
from rowbell.web.server import Server

NOW = datetime(2026, 3, 2, 6, tzinfo=UTC)
DAY = timedelta(days=1)
MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "=SUM(1,2)"
FILE = f"""\
timezone: Europe/Berlin
people: {{ana: {{email: ana@example.com}}, ben: {{email: ben@example.com}}}}
sources:
  shop:
    files: {{orders: orders.csv, "{MARKUP}": gone.csv}}
  stock:
    files: {{items: items.csv}}
    profile: {{}}
tables:
  - source: shop
    table: orders
    time: day
    checks:
      - {{name: orders per day, metric: row_count, bucket: day, severity: critical,
         runbook: "https://example.com/orders"}}
      - {{name: "{FORMULA}", metric: row_count, bucket: day, group_by: [region], expect: {{min: 9}},
         runbook: "javascript:1"}}
  - {{source: shop, table: "{MARKUP}", checks: [{{metric: row_count, expect: {{min: 1}}}}]}}
"""


def folder(path, now=NOW):
    ticks = count()
    return Folder(path / "rowbell.yaml", fetch_secret=str, clock=lambda: now + timedelta(microseconds=next(ticks)))


def write_csv(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def build(path):
    """Nine weeks of orders, nearly all of yesterday's missing; a file that is gone; and a profiled table that grew."""
    (path / "rowbell.yaml").write_text(FILE)
    counts = {age: 2 if age == 1 else 20 + age * 7 % 5 for age in range(1, 64)}
    orders = [((NOW - age * DAY).date(), region) for age, n in counts.items() for region in ("EU", MARKUP) * n]
    write_csv(path / "orders.csv", ("day", "region"), *orders)
    for now, items in ((NOW - 3 * DAY, 10), (NOW, 30)):
        write_csv(path / "items.csv", ("sku", "colour"), *((n, "red") for n in range(items)))
        folder(path, now).run(Request(job_id=new_job_id(now), at=now, pinned=True), (), lambda *_: None)
    return path


class Answer(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def page(self):
        return BeautifulSoup(self.text, "html.parser")


class Site:
    def __init__(self, server):
        self.server, self.url, self.home = server, server.url, server.home

    def ask(self, method, target, body=None, **headers):
        connection = HTTPConnection(*self.server.server_address)
        try:
            connection.request(method, target, body, {name.replace("_", "-"): it for name, it in headers.items()})
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read().decode())
        finally:
            connection.close()

    def get(self, path, **query):
        return self.ask("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path)

    def post(self, path, **body):
        return self.ask("POST", path, json.dumps(body), Content_Type="application/json")

    def submit(self, path, **form):
        return self.ask("POST", path, urlencode(form, doseq=True), Origin=self.url)

    def anomaly(self, check="orders per day"):
        return self.get("/api/anomalies", check=check, all=True).json["anomalies"][0]

    def addresses(self):
        """A page of each kind, and that of every anomaly, table and check."""
        found = ["/", "/anomalies", "/anomalies?wide=true", "/anomalies?archived=true", "/summary", "/jobs", "/notices"]
        found += [f"/anomalies/{it['id']}" for it in self.get("/api/anomalies", all=True).json["anomalies"]]
        found += [f"/jobs/{it['id']}" for it in self.get("/api/jobs").json["jobs"]]
        for table in (f"/tables/{it['key']}" for it in self.get("/api/overview").json["tables"]):
            checks = [f"{table}/checks/{it['check']['id']}" for it in self.get(f"/api{table}").json["checks"]]
            found += [table, *checks, *(f"{check}/widths" for check in checks)]
        return found


@contextmanager
def served(path, copy_of=None):
    if copy_of:
        shutil.copytree(copy_of, path, dirs_exist_ok=True)
    with Server(folder(path, NOW + timedelta(minutes=1)), 0, reopened) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Site(server)
        finally:
            server.shutdown()
