import gzip
import json
import random
from datetime import date
from decimal import Decimal

import pytest

from rowbell.errors import TableError
from rowbell.sources.files import staging, text

RECORDS = [{"id": 1, "town": "Köln"}, {"town": "", "id": 2, "day": "2025-03-14"}, {"id": None}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "t.jsonl": LINES,
    "t.json": json.dumps(RECORDS, indent=2),
    "array.ndjson": json.dumps(RECORDS),
    "notepad.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "t.json.gz": gzip.compress(LINES.encode(), mtime=0),
    "firehose-1-2025": LINES.replace("\n", ""),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_table(read, name):
    assert read(FORMS[name], name).rows == [(1, "Köln", None), (2, "", date(2025, 3, 14)), (None, None, None)]


def test_a_string_of_digits_is_text_unless_decimal_says_otherwise(read):
    content = '{"zip": "10115", "n": 1}\n{"zip": "20095", "n": "2.5"}'
    assert read(content, "t.jsonl").rows == [("10115", 1), ("20095", 2.5)]
    assert read(content, "t.jsonl", decimal=".").rows == [(10115, 1), (20095, 2.5)]


def test_no_digit_and_no_nested_value_is_lost(read):
    content = '{"id": 12345678901234567890123, "sum": 12345678901234567.89, "tags": {"a": [1.5, null]}, "ok": true}'
    expected = ("12345678901234567890123", Decimal("12345678901234567.89"), '{"a":[1.5,null]}', True)
    assert read(content, "t.jsonl").rows == [expected]


def test_rows_inside_an_object_are_not_taken_for_one_row(read):
    content = json.dumps({"count": 3, "items": RECORDS})
    with pytest.raises(TableError, match="rows_key: items"):
        read(content, "t.json")
    assert len(read(content, "t.json", rows_key="items").rows) == 3


def test_a_table_saved_by_columns_is_not_taken_for_one_row(read):
    with pytest.raises(TableError, match="not laid out by rows"):
        read('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "t.json")


def test_in_a_folder_each_file_may_be_one_row(table, write, tmp_path):
    for n in range(2):
        write(f"{n}.json", json.dumps({"order": n, "items": RECORDS}))
    assert [row[0] for row in table(tmp_path).rows] == [0, 1]


def test_an_empty_array_has_no_rows(read):
    assert read("[]", "t.json") == ({}, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": secret}\n{"a": 3}\n', "line 2: this is not JSON"),
        ('{"a": 1}\n{"a": "secret', "line 2: this is not JSON"),
        ('[{"a": 1},\n{"a": 2}', "line 2: the array is not closed"),
        ('{"a": 1}\n"secret"\n', "line 2: an object was expected"),
        ('{"a": 1, "a": "secret"}', "line 1: .* same key twice"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
        ('{"a": "secret\\ud800"}', "half of a character"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_with_its_line_and_without_a_value(read, content, message):
    with pytest.raises(TableError, match=message) as error:
        read(content, "t.jsonl")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("seed", range(12))
def test_every_value_is_read_wherever_blocks_and_batches_end(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text, "BLOCK", rng.randint(5, 50))
    monkeypatch.setattr(staging, "BATCH", 300)
    words = ["", "é\n", '"}', "\U0001f514", "\0"]
    records = [
        {key: rng.choice(words) for key in rng.sample("abcdefgh", rng.randint(0, 1 + n // 5))} for n in range(25)
    ]
    table = read(json.dumps(records, indent=rng.choice([None, 1])), "t.json")
    assert table.rows == [tuple(map(record.get, table.columns)) for record in records]
    assert set(table.columns) == {key for record in records for key in record}
