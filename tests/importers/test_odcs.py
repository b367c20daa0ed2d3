from pathlib import Path

import pytest
import yaml

from rowbell import UsageError
from rowbell.stages.configure import load_config

CONTRACT = Path(__file__).with_name("orders.odcs.yaml")
AT = "2026-03-02T12:00"
PEOPLE = "person_id,zip\n1,10115\n2,20095\n"
ORDERS = (
    "id,customer,zip,amount,status,placed_at\n1,1,10115,60,new,2026-03-01 12:00\n2,2,20095,40,NO,2026-03-01 09:00\n"
)
ORPHAN, STRAY_PAIR = "references customer table people person_id", "condition"


@pytest.fixture
def failing(tmp_path, run_import):
    def scan(people=PEOPLE, orders=ORDERS, contract=None):
        (path := tmp_path / "contract.yaml").write_text(yaml.safe_dump(contract) if contract else CONTRACT.read_text())
        (tmp_path / "people.csv").write_text(people)
        (tmp_path / "orders.csv").write_text(orders)
        problems = run_import("odcs", path).scan(at=AT, strict=True).problems
        assert [str(each) for each in problems if each.outcome != "fail"] == []
        return {STRAY_PAIR if " in (select" in each.check else each.check for each in problems}

    return scan


def test_data_that_keeps_the_contract_passes(failing):
    assert failing() == set()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\n2,2,", "\n1,2,", {"unique id"}),
        ("\n2,2,", "\n,2,", {"not_null id"}),
        ("\n2,2,", "\n2.5,2,", {"schema"}),
        ("\n2,2,", "\n2,,", {"nulls"}),
        ("\n2,2,", "\n2,3,", {ORPHAN, STRAY_PAIR}),
        ("2,20095", "2,10115", {STRAY_PAIR}),
        ("2,20095", "1,10115", {"pairs"}),
        (",40,", ",0,", {'condition "amount" > 0'}),
        (",40,", ",40.01,", {"total"}),
        (",40,", ",101,", {"total", "between amount max 100"}),
        (",NO,", ",n/a,", {"valid"}),
        ("new,2026-03-01 12:00\n2,2,20095,40,NO", ",2026-03-01 12:00\n2,2,20095,40,n/a", {"valid", "missing"}),
        ("12:00", "11:59", {"freshness placed_at"}),
        ("2,2,20095,40,NO,2026-03-01 09:00\n", "", {"rows"}),
    ],
)
def test_each_defect_fails_the_checks_that_forbid_it(failing, old, new, expected):
    assert failing(orders=ORDERS.replace(old, new)) == expected


def test_keys_and_text_options_are_checked_under_their_physical_names(failing):
    expected = {"unique person_id", "length zip min 5", r"matches zip ^\d+$"}
    assert failing(people=PEOPLE + "2,x\n") == expected


def test_the_spellings_of_version_3_0_are_read(failing):
    columns = [
        {"name": "id", "quality": [{"name": "twice", "rule": "duplicateCount", "mustBeLessThan": 1}]},
        {"name": "amount", "logicalTypeOptions": {"minimum": 40, "exclusiveMinimum": True}},
        {"name": "status", "quality": [{"name": "valid", "rule": "validValues", "validValues": ["new"]}]},
        {"name": "placed_at", "logicalType": "date"},
    ]
    query = {"name": "query", "type": "sql", "query": "select count(*) from ${table} where id > 9", "mustBe": 0}
    contract = {
        "apiVersion": "v3.0.2",
        "servers": [{"server": "here", "type": "local", "path": "orders.csv", "format": "csv"}],
        "schema": [{"name": "orders", "properties": columns, "quality": [query]}],
    }
    assert failing(contract=contract) == {'condition "amount" > 40', "valid"}


def test_all_that_is_not_carried_over_is_listed_with_its_line(run_import):
    lines = CONTRACT.read_text().splitlines()
    listed = [lines[int(each.split(":")[1]) - 1] for each in run_import("odcs", CONTRACT).left_out]
    words = ["format: f64", "engine: soda", "type: text", "retention"]
    assert [word in line for word, line in zip(words, listed, strict=True)] == [True] * 4


def test_a_database_server_gives_a_url_with_references_and_its_schema(run_import):
    imported = run_import("odcs", CONTRACT, "--server", "prod")
    config = load_config(imported.path, {"PROD_USER": "ana", "PROD_PASSWORD": "p"})
    assert config.sources["prod"].url == "postgresql://ana:p@db.example.com:5432/shop"
    assert [table.table for table in config.tables] == ["sales.people", "sales.orders"]
    checks = {check.name: check for check in config.tables[1].checks}
    assert (checks["nulls"].severity, checks["total"].schedule) == ("critical", "0 20 * * *")


@pytest.mark.parametrize("text", ["", "apiVersion: v2.2.2", "dataContractSpecification: 1.1.0"])
def test_another_kind_of_file_is_refused(run_import, tmp_path, text):
    (tmp_path / "other.yaml").write_text(text)
    with pytest.raises(UsageError, match="no contract in the Open Data Contract Standard v3"):
        run_import("odcs", tmp_path / "other.yaml")
