import csv
import json
from io import StringIO

import pytest
from click.testing import CliRunner

from rowbell.cli import rowbell
from rowbell.model import Point
from rowbell.web.wording import reading
from tests.web.site import FILE, FORMULA, MARKUP, NOW, Answer, served


def test_every_page_shows_users_text_as_text_and_loads_nothing_foreign(site):
    site.post("/api/triage", anomalies=[site.anomaly()["id"]], note=MARKUP)
    site.post("/api/mute", targets=["orders"], length="1h", note=MARKUP)
    showing = 0
    for address in site.addresses():
        answer = site.get(address)
        page, policy = answer.page, answer.headers["Content-Security-Policy"]
        assert answer.status == 200, address
        assert MARKUP not in answer.text and not page.select("[onerror], [style], a[href^=javascript]")
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert all(it.get("src", it.get("href")).startswith("/static/") for it in page.select("[src], link"))
        showing += MARKUP in page.get_text()
    assert showing >= 10


def test_every_link_on_every_page_leads_somewhere(site):
    links = {a["href"] for address in site.addresses() for a in site.get(address).page.select("a[href^='/']")}
    assert {link: status for link in links if (status := site.get(link.partition("#")[0]).status) != 200} == {}


def test_an_anomalys_page_says_what_how_far_and_since_when(site):
    anomaly = site.anomaly()
    page = site.get(f"/anomalies/{anomaly['id']}", utm_source="mail").page
    stats = {it.dt.text: " ".join(it.dd.text.split()) for it in page.select(".stats div")}
    assert stats["Value"] == "4" and stats["How far outside"].endswith("% below")
    assert stats["Since"] == "Sun 1 Mar 2026 1 point"  # in UTC, that day in Berlin starts on the Saturday
    assert page.select_one("a[href='https://example.com/orders']") and "COUNT(" in page.pre.text
    chart = json.loads(page.select_one("figure script").text)
    assert (len(chart["times"]), chart["outcomes"][chart["focus"]]) == (60, "fail")


def test_a_tables_page_has_its_groups_and_its_profile_by_column(site):
    keys = {it["table"]: it["key"] for it in site.get("/api/overview").json["tables"]}
    groups = site.get(f"/tables/{keys['orders']}").page.select("tr.nested a")
    assert {it.text for it in groups} == {"region = EU", f"region = {MARKUP}"}
    rows = site.get(f"/tables/{keys['main.items']}").page.select(".profile tbody tr")
    assert [[it.text for it in row.select("b, a")] for row in rows] == [["sku", "0", "30"], ["colour", "0", "1"]]


def test_before_any_scan_each_page_says_what_to_do(tmp_path):
    (tmp_path / "rowbell.yaml").write_text(FILE)
    with served(tmp_path) as site:
        assert {it["state"] for it in site.get("/api/overview").json["tables"]} == {"unscanned"}
        for address in site.addresses():
            assert site.get(address).page.select_one(".empty p").text.strip(), address


def test_with_a_broken_file_results_can_be_seen_but_not_changed(site):
    site.home.path.write_text("tabels: []")
    anomaly = site.anomaly()
    page = site.get(f"/anomalies/{anomaly['id']}").page
    assert "tabels" in page.select_one(".banner").text and not page.select("form")
    assert site.post("/api/triage", anomalies=[anomaly["id"]], status="void").status == 409


def test_the_filter_form_keeps_the_sorting_and_the_sorting_keeps_the_filters(site):
    page = site.get("/anomalies", sort="table", source="shop").page
    assert page.select_one(".filters [name=sort]")["value"] == "table"
    assert page.select_one("th[aria-sort=ascending] a")["href"] == "/anomalies?source=shop&sort=-table"


def test_an_export_holds_what_the_list_does_and_no_formula(site):
    rows = list(csv.DictReader(StringIO(site.get("/anomalies.csv", source="shop").text.removeprefix("\ufeff"))))
    assert [row["id"] for row in rows] == [
        it["id"] for it in site.get("/api/anomalies", source="shop").json["anomalies"]
    ]
    assert f"'{FORMULA}" in {row["check"] for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "@"))]


def test_an_export_past_its_limit_is_refused_and_not_cut(site, monkeypatch):
    monkeypatch.setattr("rowbell.web.views.export.LARGEST", 1000)
    assert site.get("/anomalies.csv").status == 400


@pytest.mark.parametrize(
    ("value", "lower", "upper", "texts"),
    [
        (1234567, 1000, None, ("1,234,567", "at least 1,000")),
        (100.000001, None, 100, ("100.000001", "at most 100")),
        (-0.25, 0, 0, ("-0.25", "0")),
        (-1234.5, None, None, ("-1,234.5", "")),
    ],
)
def test_a_value_is_never_written_like_the_bound_that_it_broke(value, lower, upper, texts):
    assert reading(Point(NOW, value, lower, upper, "fail")) == texts


def test_the_report_is_one_file_with_charts_and_no_script(site, tmp_path):
    CliRunner().invoke(rowbell, ["report", "-c", site.home.path, "-o", tmp_path / "r.html"], catch_exceptions=False)
    page = Answer(200, {}, (tmp_path / "r.html").read_text()).page
    assert not page.select("script, link, [src], [onerror]") and "url(" not in page.style.text
    assert all(it["id"] in page.text for it in site.get("/api/anomalies").json["anomalies"])
    assert page.select("svg.large circle.fail") and MARKUP in page.text
