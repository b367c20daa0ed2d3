"""What every backend promises."""

import random
from itertools import islice

import pytest

from rowbell.store.backend import ANY, LAST, MOST_WRITES, Conflict, Item, Write
from rowbell.store.sqlite import Sqlite


def put(key, version="1", expected=ANY, data=b"x", area="history", partition="p", expires=None):
    return Write(area, partition, key, Item(key, version, data, expires), expected)


def delete(key, expected=ANY):
    return Write("history", "p", key, None, expected)


def keys(backend, start="", end=LAST, reverse=False, page=1000):
    return [item.key for item in backend.query("history", "p", start, end, reverse, page)]


def test_an_item_comes_back_as_it_was_written(backend):
    write = put("ü#1", data=bytes(range(256)), expires=4_000_000_000)
    backend.transact([write])
    assert backend.get("history", "p", "ü#1") == write.item
    assert list(backend.query("history", "p", "", LAST, False, 10)) == [write.item]


@pytest.mark.parametrize("key", ["other", "", "k" * 2000])
def test_a_key_that_was_never_written_gives_nothing(backend, key):
    backend.transact([put("k")])
    assert backend.get("history", "p", key) is None


def test_areas_and_partitions_are_apart(backend):
    backend.transact([put("a"), put("b", area="anomalies"), put("c", partition="p2")])
    assert keys(backend) == ["a"]
    assert backend.get("anomalies", "p", "a") is None


@pytest.mark.parametrize("page", [1, 2, 1000])
@pytest.mark.parametrize("reverse", [False, True])
def test_keys_sort_by_their_bytes_whatever_the_page(backend, page, reverse):
    written = ["a", "B", "a#1", "a 1", "é", "\uffff", "😀", "10", "9"]
    backend.write_batch([put(key) for key in written])
    assert keys(backend, reverse=reverse, page=page) == sorted(written, key=str.encode, reverse=reverse)


@pytest.mark.parametrize(
    ("start", "end", "found"), [("b", "c", "bc"), ("", "b", "ab"), ("b", "b", "b"), ("c", "b", ""), ("", "", "")]
)
def test_a_range_holds_both_its_ends(backend, start, end, found):
    backend.write_batch([put(key) for key in "abcd"])
    assert keys(backend, start, end) == list(found)


def test_a_range_of_more_than_a_megabyte_is_read_whole(backend):
    backend.write_batch([put(f"{n:02}", data=b"x" * 100_000) for n in range(30)])
    assert keys(backend) == [f"{n:02}" for n in range(30)]


def test_a_query_reads_only_as_far_as_it_is_asked(backend):
    backend.write_batch([put(key) for key in "abd"])
    found = backend.query("history", "p", "", LAST, False, 2)
    assert [item.key for item in islice(found, 2)] == ["a", "b"]
    backend.transact([put("c")])
    assert [item.key for item in found] == ["c", "d"]


def test_a_batch_takes_any_number_of_writes_and_the_last_to_an_item_wins(backend):
    backend.write_batch([*(put(f"{n:03}", expected="wrong") for n in range(60)), put("000", "2"), delete("001")])
    assert len(keys(backend)) == 59
    assert backend.get("history", "p", "000").version == "2"


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    "stale", [put("k", "2", None), put("k", "2", "0"), put("gone", "2", "1"), delete("k", "0"), delete("gone", "1")]
)
def test_one_stale_write_stops_a_whole_transaction(backend, stale, alone):
    backend.transact([put("k")])
    with pytest.raises(Conflict):
        backend.transact([stale] if alone else [put("new", area="anomalies"), stale])
    assert [(item.key, item.version) for item in backend.query("history", "p", "", LAST, False, 9)] == [("k", "1")]
    assert backend.get("anomalies", "p", "new") is None


def test_a_transaction_takes_a_hundred_writes(backend):
    backend.transact([put(f"{n:03}", expected=None) for n in range(MOST_WRITES)])
    assert len(keys(backend)) == MOST_WRITES


def test_random_writes_leave_sqlite_and_dynamodb_equal(on_dynamodb):
    chance, backends = random.Random(0), (Sqlite(), on_dynamodb)
    versions = {}
    for step in range(80):
        chosen = chance.sample("abcde", chance.randint(1, 3))
        expected = {key: chance.choice([ANY, None, "stale", *[versions.get(key)] * 5]) for key in chosen}
        writes = [put(k, str(step), was) if chance.random() < 0.7 else delete(k, was) for k, was in expected.items()]
        outcomes = []
        for backend in backends:
            try:
                backend.transact(writes)
                outcomes.append(list(backend.query("history", "p", "", LAST, False, 2)))
            except Conflict:
                outcomes.append(None)
        assert outcomes[0] == outcomes[1]
        versions = versions if outcomes[0] is None else {item.key: item.version for item in outcomes[0]}
