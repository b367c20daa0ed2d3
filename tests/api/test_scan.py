import json
from dataclasses import asdict
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import rowbell
from rowbell.cli import rowbell as command_line

AT = "2026-03-01T06:00"
CONFIG = """
sources: {lake: {files: {orders: orders.csv}}}
tables:
  - table: orders
    checks:
      - {name: passes, rule: not_null, column: id, tags: [good]}
      - {name: "fails <&>", rule: unique, column: id, group_by: region, tags: [bad]}
      - {name: minor, rule: unique, column: id, severity: info, tags: [minor]}
      - {name: learns, metric: row_count, tags: [new]}
      - {name: errs, rule: not_null, column: nope, tags: [broken]}
      - {name: "off", rule: not_null, column: id, enabled: false}
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "orders.csv").write_text("id,region\n1,a\x1b]]>\n1,a\x1b]]>\n")
    (tmp_path / "rowbell.yaml").write_text(CONFIG)
    return tmp_path / "rowbell.yaml"


def run(config, *arguments):
    return CliRunner().invoke(command_line, [*arguments, "-c", str(config)], catch_exceptions=False)


def junit(config, *options):
    done = run(config, "scan", "--format", "junit", *options)
    return ElementTree.fromstring(done.stdout_bytes), done.exit_code


def test_the_api_gives_what_the_command_prints(config):
    printed = json.loads(run(config, "scan", "--at", AT, "--format", "json").stdout)["results"]
    given = [asdict(each) | {"time": each.time.isoformat()} for each in rowbell.scan(config, at=AT).results]
    assert len(given) == 5
    assert given == [{key: each[key] for key in given[0]} for each in printed]


def test_a_scan_opens_anomalies_unless_it_is_a_dry_run(config):
    def opened():
        return len(json.loads(run(config, "anomalies", "list", "--format", "json").stdout)["anomalies"])

    rowbell.scan(config, tables="orders", tags="bad", dry_run=True)
    assert opened() == 0
    rowbell.scan(config, tables="orders", tags="bad")
    assert opened() == 1


@pytest.mark.parametrize(
    ("tag", "fail_on", "strict", "code"),
    [
        ("good", "warning", True, 0),
        ("bad", "warning", False, 1),
        ("bad", "critical", False, 0),
        ("minor", "warning", False, 0),
        ("minor", "info", False, 1),
        ("new", "warning", False, 0),
        ("new", "warning", True, 3),
        ("broken", "critical", False, 3),
    ],
)
def test_the_api_the_exit_code_and_junit_agree(config, tag, fail_on, strict, code):
    report = rowbell.scan(config, tags=[tag], fail_on=fail_on, strict=strict)
    root, exit_code = junit(config, "--tag", tag, "--fail-on", fail_on, *["--strict"] * strict)
    assert report.exit_code == exit_code == code
    assert (int(root.get("failures")), int(root.get("errors"))) == (code == 1, code == 3)
    assert len(report.problems) == (code != 0)


def test_junit_has_a_case_for_each_result_and_keeps_text_as_text(config):
    root, _ = junit(config)
    cases = {case.get("name"): case[0].tag for case in root.iter("testcase")}
    assert [name[:9] for name in cases] == ["passes", "fails <&>", "minor", "learns", "errs"]
    assert list(cases.values()) == ["system-out", "failure", "skipped", "skipped", "error"]
    assert root[0].attrib == {"name": "lake.orders", "tests": "5", "failures": "1", "errors": "1", "skipped": "2"}


def test_a_strict_scan_with_no_checks_is_an_error_in_junit_too(config):
    config.write_text("sources: {lake: {files: {orders: orders.csv}}}")
    root, code = junit(config, "--strict")
    assert (code, root.get("errors")) == (3, "1")
    with pytest.raises(rowbell.ScanFailed, match="no checks"):
        rowbell.scan(config, strict=True).raise_unless_ok()


def test_bad_configuration_raises(config):
    with pytest.raises(rowbell.UsageError, match="No table matches 'order'"):
        rowbell.scan(config, tables=["order"])
