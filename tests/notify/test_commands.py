import json

import pytest
from click.testing import CliRunner

from rowbell.cli import rowbell
from rowbell.errors import UsageError
from tests.notify.world import KEY

CONFIG = """
sources: {{lake: {{files: {{orders: orders.csv}}}}}}
tables:
  - {{source: lake, table: orders, checks: [{{metric: row_count, expect: {{min: 5}}}}]}}
notify: {routes}
"""


@pytest.fixture
def run(tmp_path, receiver):
    (tmp_path / "orders.csv").write_text("id,region\n1,EU\n2,US\n")

    def invoke(*arguments, routes=({"webhook": f"{receiver.url}/webhook"},)):
        (tmp_path / "rowbell.yaml").write_text(CONFIG.format(routes=json.dumps(routes)))
        return CliRunner().invoke(rowbell, [*arguments, "-c", str(tmp_path / "rowbell.yaml")])

    return invoke


def test_notify_test_says_which_destination_took_the_sample(run, receiver):
    routes = [
        {"slack": f"{receiver.url}/slack/hunter2", "tags": ["nothing"]},
        {"teams": f"{receiver.url}/teams"},
        {"pagerduty": KEY, "endpoint": f"{receiver.url}/pagerduty"},
    ]
    receiver.answers["/slack/hunter2"] = [(404, {})]
    result = run("notify", "test", routes=routes)
    slack, teams, pagerduty = result.stdout.splitlines()[1:]
    assert result.exit_code == 1 and "404" in slack and "took it" in teams and "took it" in pagerduty
    assert "hunter2" not in result.output and KEY not in result.output
    assert [body["event_action"] for body in receiver.bodies("/pagerduty")] == ["trigger", "resolve"]
    assert run("notify", "test", routes=routes[:1]).exit_code == 0


def test_notify_test_with_no_destination_is_an_error(run):
    assert isinstance(run("notify", "test", routes=[]).exception, UsageError)


def test_a_refused_notice_is_listed_until_the_next_scan_sends_it(run, receiver):
    receiver.answers["/webhook"] = [(500, {})]
    assert "500" in run("scan").stderr
    [waiting] = json.loads(run("notify", "failed", "--format", "json").stdout)["deliveries"]
    assert "it answered 500" in run("notify", "failed").stdout
    run("scan")
    assert [body["id"] for body in receiver.bodies()] == [waiting["id"]]
    assert "none is waiting" in run("notify", "failed").stdout


def test_a_muted_table_is_scanned_and_told_when_its_mute_ends(run, receiver):
    assert "reloading" in run("mute", "orders", "--for", "4h", "--note", "reloading").stdout
    assert (run("scan").exit_code, receiver.taken) == (1, [])
    assert [one["target"] for one in json.loads(run("mute", "--format", "json").stdout)["mutes"]] == ["orders"]
    assert "Nothing is muted" in run("mute", "orders", "--end").stdout
    assert [event["kind"] for body in receiver.bodies() for event in body["events"]] == ["opened"]


@pytest.mark.parametrize("arguments", ["orders", "--for 4h", "orders --for soon", "orders --for 4h --end"])
def test_a_mute_that_is_badly_asked_for_is_bad_usage(run, arguments):
    assert run("mute", *arguments.split()).exit_code == 2
