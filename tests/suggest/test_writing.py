"""What is written is what is read."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rowbell.config import document
from rowbell.config.writing import Commented, WithReferences, written

AWKWARD = [
    "NO",
    "y",
    "null",
    "~",
    "",
    "010",
    "1.10",
    "12:30",
    "2026-01-01",
    "a: b",
    "a #b",
    "*x",
    "${HOME}",
    "$${HOME}",
]
texts = st.sampled_from(AWKWARD) | st.text(max_size=12) | st.text("${}A$'\"\\ \n", max_size=8)
values = texts | st.integers() | st.booleans() | st.none() | st.sampled_from([0.5, -2.25])


@settings(max_examples=100, deadline=None, database=None, derandomize=True)
@given(texts, st.lists(values, max_size=4), texts)
def test_any_name_value_and_comment_come_back_as_they_were(tmp_path_factory, name, items, comment):
    check = {"column": name, "values": items}
    tables = [Commented({"table": name, "checks": [Commented(check, comment, comment)]}, above=comment)]
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(written({"files": {name: Commented(name, comment)}, "tables": tables}, [comment]), encoding="utf-8")
    assert document.read(path, {}) == {"files": {name: name}, "tables": [{"table": name, "checks": [check]}]}


def test_other_readers_see_the_same_words():
    words = [word for word in AWKWARD if "$" not in word]
    assert yaml.safe_load(written({"values": words})) == {"values": words}


def test_a_reference_is_filled_in_only_where_it_is_meant(tmp_path):
    (path := tmp_path / "it.yaml").write_text(written({"meant": WithReferences("${A}"), "not": "${A}"}))
    assert document.read(path, {"A": "filled"}) == {"meant": "filled", "not": "${A}"}
