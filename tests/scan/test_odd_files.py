"""Checks on files that can be read in more than one way."""

import pytest


@pytest.fixture
def scan_dates(shop):
    def scan(time):
        (shop.folder / "orders.csv").write_text("placed,n\n02/03/2026,1\nNA,2\n03/03/2026,3\n03/03/2026,4\n")
        checks = {"age": {"metric": "freshness"}, "rows": {"metric": "row_count", "bucket": "day"}}
        shop.watch("orders", checks, time=time)
        shop.database.source["files"]["orders"] = "orders.csv"
        return shop.scan(at="03-04 05:00")

    return scan


def test_the_format_of_a_tables_time_settles_ambiguous_dates(scan_dates):
    ran = scan_dates({"column": "placed", "format": "%d/%m/%Y"})
    assert (ran.one("age", "value"), ran.days("rows")) == (29, {"03-02": 1, "03-03": 2})


@pytest.mark.parametrize("form", [None, "%d.%m.%Y", "%Y-%m-%d", "epoch_s"])
def test_ambiguous_dates_are_an_error_without_a_format_that_fits(scan_dates, form):
    ran = scan_dates({"column": "placed", "format": form})
    assert {result["outcome"] for result in ran.results} == {"error"}
    assert "03/2026" not in ran.out
