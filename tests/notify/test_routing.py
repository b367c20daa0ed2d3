from datetime import timedelta

import pytest
from pydantic import ValidationError

from rowbell.config.config import Config
from rowbell.config.notify import Route, credentials
from rowbell.config.table import Table
from rowbell.config.targets import is_named
from rowbell.model import Event
from rowbell.notify.routing import Router, takes
from rowbell.store.tables import TABLES
from tests.notify.world import HOOK, KEY, START, anomaly

DAY = timedelta(days=1)
MAIL = {"from": "rowbell@example.com"}
TOPIC = "arn:aws:sns:us-east-1:123456789012:notices"


def event(reminds=(), **fields):
    return Event(kind="opened", anomaly=anomaly(**fields), time=START, reminds=reminds)


def reached(happened, topic=None, **settings):
    return [one.address for one in Router(Config.model_validate(settings), topic).reached_by(happened)]


@pytest.mark.parametrize(
    ("filters", "taken", "left"),
    [
        ({"severity": "warning"}, {"severity": "critical"}, {"severity": "info"}),
        ({"tags": ["finance", "ops"]}, {"tags": ("ops",)}, {"tags": ("web",)}),
        ({"tables": "finance.*"}, {"table": "Finance.Balances"}, {"table": "public.finance"}),
        ({"owner": "ana"}, {"owner": "ana"}, {"assignee": "ana"}),
        ({"owner": "ana", "tags": "ops"}, {"owner": "ana", "tags": ("ops",)}, {"owner": "ana"}),
        ({"remind": "24h"}, {"reminds": (DAY,)}, {"reminds": (DAY / 2,)}),
        ({}, {"severity": "info"}, {"reminds": (DAY,)}),
    ],
)
def test_a_route_takes_what_passes_all_its_filters(filters, taken, left):
    route = Route(webhook=HOOK, **filters)
    assert (takes(route, event(**taken)), takes(route, event(**left))) == (True, False)


def test_pagerduty_takes_only_critical_unless_told_otherwise():
    assert takes(Route(pagerduty=KEY), event())
    assert not takes(Route(pagerduty=KEY), event(severity="warning"))
    assert takes(Route(pagerduty=KEY, severity="warning"), event(severity="warning"))


def test_a_table_goes_by_its_names_and_a_glob_does_not_catch_it_by_its_source():
    names = ["public.orders", "ORDERS", "shop.public.orders", "shop.*", "*", "s*", "shop", "lake.*", "order"]
    assert [name for name in names if is_named("shop", "public.orders", [name])] == names[:5]
    assert [name for name in names if is_named("shop", "", [name])] == names[3:7]


def test_a_checks_own_routes_add_to_the_general_ones():
    settings = {"notify": [{"webhook": HOOK}], "check_routes": {"own": {"slack": f"{HOOK}/own"}}}
    assert reached(event(routes=("own", "removed")), **settings) == [HOOK, f"{HOOK}/own"]
    assert reached(event(), **settings) == [HOOK]


def test_a_destination_reached_in_several_ways_is_told_once():
    routes = [{"email": ["ana@example.com", "bo@example.com"]}, {"email": "bo@example.com"}, {"sns": TOPIC}]
    people = {"ana": {"email": "Ana@example.com"}}
    assert len(reached(event(assignee="ana"), TOPIC, notify=routes, people=people, mail=MAIL)) == 3


def test_the_assignee_and_the_stacks_topic_hear_of_changes_but_get_no_reminders():
    settings = {"people": {name: {"email": f"{name}@example.com"} for name in ("ana", "bo")}, "mail": MAIL}
    assert reached(event(assignee="bo"), TOPIC, **settings) == [TOPIC, "bo@example.com"]
    assert reached(event((DAY,), assignee="bo"), TOPIC, **settings) == []


def test_a_sources_outage_reaches_all_who_would_hear_of_one_of_its_tables(world):
    filters = {"tables": "finance.*"}, {"owner": "bo"}, {"tags": "money"}, {"tables": "trips"}, {"owner": "cy"}
    routes = [{"webhook": f"{HOOK}/{n}", **some} for n, some in enumerate(filters)]
    world.configure(notify=routes, check_routes={"own": {"slack": HOOK}})
    check = {"name": "rows", "metric": "row_count", "expect": {"min": 1}, "tags": "money", "routes": ["own"]}
    for table in (
        Table(source="shop", table="finance.balances", owner="bo", checks=[check]),
        Table(source="lake", table="trips", owner="cy"),
    ):
        world.store.commit(TABLES.overwrite(table.key, table))
    world.notifier().tell(world.open(anomaly(table="", object_type="source", check=None)))
    assert sorted(to.address for to, _ in world.sent) == [HOOK, f"{HOOK}/0", f"{HOOK}/1", f"{HOOK}/2"]


def test_a_sources_outage_is_mailed_to_every_owner_and_carries_every_tag(world):
    world.configure(people={name: {"email": f"{name}@example.com"} for name in ("ana", "bo", "cy")}, mail=MAIL)
    for source, owner in (("shop", "ana"), ("shop", "bo"), ("lake", "cy")):
        check = {"name": "rows", "metric": "row_count", "expect": {"min": 1}, "tags": f"team-{owner}"}
        table = Table(source=source, table=owner, owner=owner, checks=[check])
        world.store.commit(TABLES.overwrite(table.key, table))
    world.notifier().tell(world.open(anomaly(table="", object_type="source", check=None, assignee="ana")))
    assert sorted(to.address for to, _ in world.sent) == ["ana@example.com", "bo@example.com"]
    assert {notice.events[0].anomaly.tags for _, notice in world.sent} == {("team-ana", "team-bo")}


def test_an_assignee_who_cannot_be_mailed_is_a_problem_that_is_said(world):
    world.configure(people={"ana": {"email": "ana@example.com"}})
    [problem] = world.notifier().tell(world.open(anomaly(assignee="ana")))
    assert "ana" in problem and "`mail`" in problem


@pytest.mark.parametrize(
    "route",
    [
        {"slack": "hooks.slack.com/hunter2"},
        {"webhook": "file:///hunter2"},
        {"teams": "https://example.com/a hunter2"},
        {"pagerduty": "https://example.com/hunter2"},
        {"email": "a@example.com\nBcc: hunter2@example.com"},
        {"email": []},
        {"sns": "hunter2"},
        {"slack": HOOK, "secret": "hunter2"},
        {"slack": HOOK, "teams": HOOK},
    ],
)
def test_a_bad_destination_is_refused_without_being_repeated(route):
    with pytest.raises(ValidationError) as raised:
        Route.model_validate(route)
    assert "hunter2" not in " ".join(error["msg"] for error in raised.value.errors())


def test_every_credential_is_offered_for_checking():
    config = Config.model_validate(
        {
            "notify": [{"webhook": "${secret:hook}", "secret": "s"}, {"email": "a@example.com"}, {"sns": TOPIC}],
            "check_routes": {"own": {"pagerduty": KEY}},
            "mail": MAIL | {"smtp": "smtp://${secret:mail#user}:p@ss@mail.example.com:587"},
        }
    )
    assert [text for _, text in credentials(config)] == ["${secret:hook}", "s", KEY, "p@ss"]
    assert "p@ss" not in repr(config) and KEY not in repr(config)
