import json
import re
import sys
import threading
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from click.testing import CliRunner

from rowbell.cli import rowbell
from rowbell.cli.serve import serve
from rowbell.errors import UsageError
from rowbell.web.routes import ROUTES
from tests.web.site import FILE


def every(site, path, name, **query):
    found, after = [], {}
    while (page := site.get(path, **query, **after).json)["next"]:
        found, after = [*found, *page[name]], {"after": page["next"]}
    return [*found, *page[name]]


def ids(anomalies):
    return [it["id"] for it in anomalies]


def finish_scans():
    for thread in threading.enumerate():
        if thread.name.endswith("(run)"):
            thread.join()


@pytest.mark.parametrize(
    "query", [{}, {"severity": "critical"}, {"table": "ord*", "sort": "-value"}, {"search": "1,2"}]
)
def test_the_api_answers_as_anomalies_list_does(site, query):
    options = [f"--{name}={text}" for name, text in query.items()]
    listed = CliRunner().invoke(rowbell, ["anomalies", "list", "-c", site.home.path, "--format", "json", *options])
    assert site.get("/api/anomalies", **query).json == json.loads(listed.stdout) | {"next": None}
    assert json.loads(listed.stdout)["total"]


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_paging_gives_each_anomaly_once_the_open_ones_before_the_archive(site, limit):
    before = ids(site.get("/api/anomalies").json["anomalies"])
    site.post("/api/triage", anomalies=before[3:], status="allowed")
    paged = ids(every(site, "/api/anomalies", "anomalies", all=True, limit=limit))
    assert paged[:3] == before[:3] and sorted(paged[3:]) == sorted(before[3:])
    assert ids(every(site, "/api/anomalies", "anomalies", archived=True, limit=limit)) == paged[3:]
    assert len(every(site, "/api/jobs", "jobs", limit=limit)) == 2


def test_a_long_archive_is_searched_a_part_at_a_time_and_its_summary_says_so(site, monkeypatch):
    monkeypatch.setattr("rowbell.web.views.anomalies.MOST_ARCHIVED", 2)
    site.post("/api/triage", anomalies=ids(site.get("/api/anomalies").json["anomalies"]), status="void")
    assert len(every(site, "/api/anomalies", "anomalies", archived=True, severity="critical")) == 1
    assert site.get("/api/summary", all=True).json["archived_since"]


@pytest.mark.parametrize("prefix", ["", "/api"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("status", "open"), ("limit", "0"), ("since", "soon"), ("after", "x"), ("sort", "size"), ("staus", "new")],
)
def test_a_bad_parameter_is_a_400_that_names_it(site, prefix, name, text):
    answer = site.get(f"{prefix}/anomalies", **{name: text})
    assert answer.status == 400
    assert name in (answer.json["error"] if prefix else answer.page.select_one("[role=alert]").text)


@pytest.mark.parametrize("prefix", ["", "/api"])
@pytest.mark.parametrize(
    "path", ["/anomalies/nope", "/jobs/nope", "/tables/nope", "/tables/a/checks/b", "/static/..", "/x"]
)
def test_an_unknown_id_is_a_404(site, prefix, path):
    assert site.get(prefix + path).status == 404


def test_of_two_who_change_one_anomaly_the_second_is_told_and_changes_nothing(site):
    one, other = site.get("/api/anomalies").json["anomalies"][:2]
    seen = {f"versions.{it['id']}": it["version"] for it in (one, other)}
    assert site.submit("/triage", anomalies=other["id"], assignee="ana", **seen).status == 303
    second = site.submit("/triage", anomalies=ids([one, other]), status="void", back="/anomalies", **seen)
    assert second.status == 409 and "assigned to ana" in second.text
    assert not site.get("/api/anomalies", archived=True).json["anomalies"]


def test_only_listed_people_can_be_assigned_and_a_dash_is_nobody(site):
    chosen = [site.anomaly()["id"]]
    assert site.post("/api/triage", anomalies=chosen, assignee="eve").status == 400
    assert site.post("/api/triage", anomalies=chosen, assignee="ben").json["anomalies"][0]["assignee"] == "ben"
    assert chosen[0] not in ids(site.get("/api/anomalies", assignee="-").json["anomalies"])
    assert site.post("/api/triage", anomalies=chosen, assignee="-").json["anomalies"][0]["assignee"] is None


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", ""])
def test_a_foreign_host_is_refused(site, host):
    assert site.ask("GET", "/api/anomalies", Host=host).status == 403


@pytest.mark.parametrize(
    "origin", [{}, {"Origin": "null"}, {"Origin": "https://example.com"}, {"Origin": "http://127.0.0.1:1"}]
)
def test_no_action_is_taken_for_another_site(site, origin):
    anomaly = site.anomaly()
    for route in (route for route in ROUTES if route.method == "POST"):
        assert site.ask("POST", route.path, f"anomalies={anomaly['id']}&status=void", **origin).status == 403
        assert site.ask("POST", route.api_path, "{}", Content_Type="text/plain", **origin).status in (403, 415)
    assert site.ask("GET", "/api/anomalies", **origin).status == (403 if origin else 200)
    assert site.anomaly() == anomaly


@pytest.mark.parametrize("back", ["//example.com", "/\\example.com", "https://example.com", "/a\r\nX: 1"])
def test_a_form_leads_back_only_into_the_app(site, back):
    answer = site.submit("/triage", anomalies=site.anomaly()["id"], note="Seen", back=back)
    assert answer.headers["Location"] == "/?done=triage"


def test_a_mute_shows_on_what_it_covers_until_it_is_ended(site):
    path = f"/api/anomalies/{site.anomaly()['id']}"
    site.submit("/mute", targets="shop.orders", length="4h")
    assert [it["until"][:16] for it in site.get(path).json["mutes"]] == ["2026-03-02T10:01"]
    assert site.submit("/unmute", targets="shop.orders").status == 303
    assert site.get(path).json["mutes"] == []


def test_scan_now_goes_by_the_file_as_it_is_now_and_a_refused_notice_shows(site):
    site.get("/")
    site.home.path.write_text(FILE.replace("orders per day", "renamed") + "notify: [{webhook: 'http://127.0.0.1:9/'}]")
    job_id = site.post("/api/scan", tables=["shop.orders"]).json["job_id"]
    finish_scans()
    assert site.get(f"/api/jobs/{job_id}").json["job"]["first_table"] == "orders"
    assert site.anomaly("renamed")["job_id"] == job_id
    assert "cannot be reached" in site.get("/notices").page.select_one("tbody").text
    assert "only the points that failed" in site.get(f"/anomalies/{site.anomaly()['id']}").text


def test_a_backfill_is_a_job_and_a_wrong_one_is_refused_at_once(site):
    assert "Did you mean 'orders'" in site.post("/api/scan", tables=["order"]).json["error"]
    assert site.post("/api/backfill", since="2030-01-01").status == 400
    where = site.submit("/backfill", tables="shop.orders", since="2026-02-01").headers["Location"]
    finish_scans()
    assert "has results" in site.get(where).text and "Backfill of orders" in site.get(where).text


def test_the_preview_at_the_current_width_is_what_was_stored_and_its_yaml_is_taken(site):
    found = site.get(f"/api/anomalies/{site.anomaly()['id']}").json
    path = f"/api/tables/{found['table_key']}/checks/{found['check']['id']}/widths"
    replays = site.get(path, points=20).json["widths"]
    assert [it["points"] for it in replays if it["current"]] == [found["points"][-20:]]
    uppers = [it["points"][-1]["upper"] for it in replays]
    assert uppers == sorted(uppers) and uppers[0] < uppers[-1]
    written = yaml.safe_load(FILE)
    written["tables"][0]["checks"][0] |= yaml.safe_load(replays[2]["yaml"])
    site.home.path.write_text(yaml.safe_dump(written))
    site.post("/api/scan", tables=["orders"])
    finish_scans()
    assert [it["width"] for it in site.get(path).json["widths"] if it["current"]] == ["wide"]


def test_serve_answers_at_the_address_that_it_prints(site):
    command = [Path(sys.executable).with_name("rowbell"), "serve", "-c", site.home.path, "--port", "0"]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        listed = json.load(build_opener(ProxyHandler({})).open(f"{url}/api/anomalies"))
        process.terminate()
        assert listed == site.get("/api/anomalies").json and process.stderr.read() == ""


def test_a_port_in_use_is_explained(site):
    with pytest.raises(UsageError, match="--port"):
        serve(site.home, site.server.server_port)
