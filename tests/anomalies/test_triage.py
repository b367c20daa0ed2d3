import pytest
from pydantic import ValidationError

from rowbell.errors import UsageError
from rowbell.stages.triage import AlreadyChanged, BadChange, Command, triage
from rowbell.store.anomalies import HUSHES, TRIAGE, find
from tests.anomalies.bench import Bench, check, daily, day, point


def failing(measured=None, **settings):
    bench = Bench(measured or check(), **settings)
    bench.value(0, 50)
    return bench, bench.open()[0].id


def said(bench):
    return [(one.value.status, one.value.times) for one in bench.store.query(TRIAGE.within(bench.table.key))]


def test_changes_are_told_and_recorded_and_a_note_is_only_recorded():
    bench, key = failing()
    told = [*bench.change(status="in_progress", note="On it"), *bench.change(assignee="ben"), *bench.change(note="Hm")]
    assert [(event.kind, event.by, event.note) for event in told] == [
        *(("status_changed", "ana", "On it"), ("assigned", "ana", ""))
    ]
    assert [entry[2:] for entry in find(bench.store, key).value.timeline[1:]] == [
        *(("set to in_progress", "On it"), ("assigned to ben", ""), ("noted", "Hm"))
    ]
    assert bench.change(status="in_progress", assignee="ben") == []
    assert bench.change(assignee="")[0].anomaly.assignee is None


@pytest.mark.parametrize(
    ("more", "changes", "words"),
    [
        (["nosuch"], {"status": "void"}, "no anomaly 'nosuch'"),
        (["\udcff"], {"status": "void"}, "anomal"),
        ([], {"status": "alowed"}, "Did you mean 'allowed'"),
        ([], {"assignee": "anna"}, "Did you mean 'ana'"),
        ([], {"assignee": "a\nb"}, "one line"),
        ([], {"note": "x" * 2001}, "2000"),
        ([], {}, "give a status"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(more, changes, words):
    bench, key = failing(people={"ana": {"email": "ana@example.com"}})
    before = bench.all()
    with pytest.raises(UsageError, match=words):
        bench.change(key, *more, **changes)
    assert bench.all() == before


def test_the_second_of_two_people_is_told_but_a_scan_between_is_no_obstacle():
    bench, key = failing()
    version = bench.open()[0].version
    bench.value(1, 60)
    bench.change(key, status="void", version=version)
    with pytest.raises(AlreadyChanged, match="ana changed"):
        bench.change(key, by="ben", status="allowed", version=version)
    assert bench.states() == [("void", 2)]


def test_after_corrected_only_a_new_failing_point_opens_another():
    bench, _ = failing(daily())
    bench.change(status="corrected")
    assert (bench.value(0, 70), said(bench)) == ([], [("corrected", (day(0),))])
    assert bench.scan(1, point(0, 70), point(1, 20)) == ["opened"]
    assert bench.scan(1, point(0, 70), point(1, 5)) == ["status_changed"]
    assert bench.scan(1, point(0, 70), point(1, 5)) == []
    assert bench.states() == [("corrected", 1), ("corrected", 1)]


def test_a_point_that_is_repaired_after_its_closing_may_train_again():
    bench, _ = failing(daily())
    bench.change(status="corrected")
    bench.value(0, 5)
    assert said(bench) == [("corrected", ())]


@pytest.mark.parametrize("status", ["allowed", "void"])
@pytest.mark.parametrize(
    ("values", "opens"), [([50, 40, 50], False), ([40, 51], True), ([5, 40], True), ([-5], True), ([5, 5], False)]
)
def test_allowed_and_void_are_quiet_until_it_passes_or_moves_further_outside(status, values, opens):
    bench = Bench(check(expect={"min": 0, "max": 10}))
    bench.value(0, 50, band=(0, 10))
    bench.change(status=status)
    told = [bench.value(at, value, band=(0, 10)) for at, value in enumerate(values, 1)]
    assert told == [*[[]] * (len(values) - 1), ["opened"] if opens else []]


def test_points_that_stay_quiet_share_the_verdict_and_a_shifting_band_raises_nothing():
    bench, _ = failing(daily(expect="auto"))
    bench.change(status="void")
    assert bench.scan(1, point(-1, 5), point(0, 50, band=(0, 9)), point(1, 50, band=(0, 9))) == []
    assert bench.value(100, 50) == []
    assert said(bench) == [("void", (day(0), day(1), day(100)))]


def test_an_allowed_bucket_that_gets_worse_opens_another():
    bench, _ = failing(daily())
    bench.change(status="allowed")
    assert bench.value(0, 500) == ["opened"]


def test_allowing_one_that_has_recovered_hides_no_later_failure():
    bench, _ = failing(daily())
    bench.value(1, 5)
    bench.change(status="allowed")
    assert bench.value(2, 40) == ["opened"]


def test_what_a_closing_leaves_behind_is_dropped_in_time():
    bench, key = failing()
    bench.change(status="allowed")
    bench.value(1, 5)
    bench.value(9, 5)
    assert not list(bench.store.query(HUSHES.within(bench.table.key)))
    bench.change(key, status="void")
    assert said(bench) == [("void", (day(0),))]
    assert bench.value(10, 40) == ["opened"]


def test_an_archived_one_is_reopened_unless_its_series_has_another():
    bench, key = failing()
    bench.change(status="void")
    bench.change(key, status="new")
    assert (said(bench), bench.value(1, 40), bench.states()) == ([], [], [("new", 2)])
    bench.change(status="corrected")
    bench.value(2, 50)
    [other] = bench.open()
    with pytest.raises(BadChange, match=other.id):
        bench.change(key, status="new")
    bench.change(status="corrected")
    with pytest.raises(BadChange, match="one open anomaly"):
        bench.change(key, other.id, status="new")
    assert bench.open() == []


def test_a_command_that_arrives_again_does_not_undo_what_came_after():
    bench, key = failing()
    command = Command.model_validate_json(f'{{"id": "7", "anomalies": "{key}", "status": "in_progress", "by": "desk"}}')
    batch = triage(command, bench.config, bench.store, bench.clock)
    assert triage(command, bench.config, bench.store, bench.clock) == batch
    assert len(bench.take(batch)) == 1
    bench.change(status="void")
    assert triage(command, bench.config, bench.store, bench.clock) is None
    assert bench.states() == [("void", 1)]


def test_a_command_with_an_unknown_key_is_refused():
    with pytest.raises(ValidationError, match="staus"):
        Command.model_validate({"id": "7", "anomalies": ["a"], "by": "desk", "note": "x", "staus": "void"})
