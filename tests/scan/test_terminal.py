"""What a person meets at a terminal or in a pipe."""

import os
import subprocess
from datetime import UTC, datetime

import click
import pytest

from rowbell import cli
from rowbell.demo.story import tell_story
from rowbell.stages.local import Folder
from rowbell.store.anomalies import open_anomalies
from tests.scan.test_commands import ROWBELL


@pytest.fixture
def scanned(shop):
    shop.gauges(größe={"max": 10})
    shop.reading(5)


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_closed_pipe_does_not_pass_for_a_failed_check(scanned, form):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([ROWBELL, "scan", "--format", form], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_a_chart_is_printed_in_any_locale(scanned):
    assert (
        "größe"
        in subprocess.check_output([ROWBELL, "history"], env=os.environ | {"PYTHONIOENCODING": "ascii"}).decode()
    )


def test_slips_are_answered_with_what_was_meant(shop):
    assert "Did you mean 'scan'" in shop.run("scna").err
    assert "the ids, then a status" in shop.run("anomalies", "set", "void", "k3xw7qtmb2ha").err


def leaves(command):
    if not isinstance(command, click.Group):
        return [command]
    return [leaf for name in command.list_commands(None) for leaf in leaves(command.get_command(None, name))]


def test_every_command_has_an_example_and_every_option_a_help():
    for command in leaves(cli.rowbell):
        assert "Example" in command.help, command.help
        assert all(each.help or each.hidden for each in command.params if isinstance(each, click.Option)), command.help


@pytest.mark.parametrize("day", [2, 4], ids=["after a Sunday", "after a weekday"])
def test_the_demo_tells_its_story_on_any_day(tmp_path, day):
    tell_story(tmp_path, datetime(2026, 3, day, 15, tzinfo=UTC), str, lambda done, total: None)
    failing = open_anomalies(Folder(tmp_path / "rowbell.yaml", fetch_secret=str).store)
    why = {each.check: each.explanation for each in failing}
    assert set(why) == {"orders per day", "has a customer"}
    assert all(segment in why["orders per day"] for segment in ("region = EU", "channel = app"))
    assert all(segment in why["has a customer"] for segment in ("region = US", "channel = web"))


@pytest.mark.parametrize("values", [(1e308, -1e308), (0.001, 0.002)])
def test_a_chart_holds_numbers_of_any_size(shop, values):
    shop.gauges(level={"max": 1.5e308})
    for value in values:
        shop.reading(value)
    assert shop.run("history").code == 0
    assert shop.run("history", "gauge", "--check", "level").out.count("●") >= len(values)
