"""Records of any size, on every backend."""

import random
from datetime import UTC, datetime

import pytest

from rowbell.errors import UsageError
from rowbell.store.backend import ANY, LAST, Conflict, Item, Write
from rowbell.store.store import FORMAT, MOST_INLINE, Shelf

TEXTS = Shelf("history", "texts", str)
SIZES = pytest.mark.parametrize("size", [10, 2 * MOST_INLINE, 800_000])


def noise(size, seed=0):
    return random.Random(seed).randbytes(size).hex()


def parts(store):
    return list(store.backend.query("history", "texts#parts", "", LAST, False, 100))


@SIZES
def test_a_record_of_any_size_comes_back_whole(store, size):
    store.commit(TEXTS.put("k", noise(size), over=None))
    assert store.value(TEXTS, "k") == noise(size)
    assert [stored.value for stored in store.query(TEXTS)] == [noise(size)]


@SIZES
def test_the_first_writer_wins_and_the_second_leaves_nothing(store, size):
    store.commit(TEXTS.put("k", noise(size, 1), over=None))
    kept = parts(store)
    with pytest.raises(Conflict):
        store.commit(TEXTS.put("k", noise(size, 2), over=None))
    assert store.value(TEXTS, "k") == noise(size, 1)
    assert parts(store) == kept


def test_replacing_or_deleting_a_record_frees_its_parts(store):
    store.commit(TEXTS.put("k", noise(400_000), over=None))
    store.commit(TEXTS.put("k", noise(100_000), over=store.get(TEXTS, "k")))
    assert len(parts(store)) == 1
    store.commit(TEXTS.delete(store.get(TEXTS, "k")))
    assert (store.get(TEXTS, "k"), parts(store)) == (None, [])


def test_a_writer_that_dies_after_the_parts_shows_nothing(store):
    store.backend.write_batch(TEXTS.put("k", noise(100_000), over=None).parts)
    assert store.get(TEXTS, "k") is None


def test_parts_expire_with_their_record(store):
    expires = datetime(2100, 1, 1, tzinfo=UTC)
    store.commit(TEXTS.put("k", noise(400_000), over=None, expires=expires))
    assert {item.expires for item in [store.backend.get("history", "texts", "k"), *parts(store)]} == {4_102_444_800}


def test_a_hundred_of_the_largest_inline_records_fit_one_transaction(store):
    changes = [TEXTS.put(f"{n:03}", noise(30_500, n), over=None) for n in range(100)]
    assert not changes[0].parts and len(changes[0].write.item.data) > 0.9 * MOST_INLINE
    store.commit(*changes)
    assert len(list(store.query(TEXTS))) == 100


def test_a_prefix_finds_only_its_own(store):
    store.force(TEXTS.overwrite(key, key) for key in ("a", "a#1", "a#2", "a#😀", "ab#1"))
    assert [stored.value for stored in store.query(TEXTS, "a#")] == ["a#1", "a#2", "a#😀"]
    assert [stored.value for stored in store.query(TEXTS, "a#", end="2", reverse=True)] == ["a#2", "a#1"]


def test_an_update_starts_again_when_someone_else_writes_first(store):
    def change(text):
        if text is None:
            store.commit(TEXTS.put("k", "theirs", over=None))
        return f"{text} and ours"

    assert store.update(TEXTS, "k", change) == store.value(TEXTS, "k") == "theirs and ours"


def test_an_update_that_changes_nothing_writes_nothing(store):
    store.commit(TEXTS.put("k", "same", over=None))
    before = store.get(TEXTS, "k")
    store.update(TEXTS, "k", lambda text: text)
    assert store.get(TEXTS, "k") == before


def test_a_record_of_a_later_format_is_refused(store):
    store.backend.transact([Write("history", "texts", "k", Item("k", "1", bytes([FORMAT + 1]) + b"="), ANY)])
    with pytest.raises(UsageError, match="Upgrade"):
        store.get(TEXTS, "k")
