"""A pattern finds on every engine what it finds in RE2, which is what DuckDB runs."""

import random

import duckdb
import pytest

from tests.engines.project import on
from tests.engines.samples import WORDS, rule

ATOMS = [
    "a", "f", "É", "é", "S", "ß", "😀", " ", "-", "&", ":", "%", "'", "}", "]", ".", r"\.", r"\\", r"\n",
    r"\v", r"\x41", "(?-i:C)", "(?s:.)",
    r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", "[a-f]", "[^a-f]", r"[\D]", r"[^\W_]", r"[\s\d-]", r"[\t-\r]", "[$^.]",
    "[[:alpha:]]", "[[:^alpha:]]", "[[:punct:][:space:]]", r"[\]\[]", "[é-ü]", "(?:ca|A)", "(?i:é)",
]  # fmt: skip
ANCHORS = ["^", "$", r"\b", r"\A", r"\z"]


def patterns(seed, many):
    rng = random.Random(seed)

    def piece():
        repeated = rng.choice(ATOMS) + rng.choice(["", "", "", "+", "?", "*?", "{2}", "{1,3}"])
        return rng.choice(ANCHORS) if rng.random() < 0.25 else repeated

    flags = ["", "", "(?i)", "(?m)", "(?s)", "(?ims)"]
    return ATOMS + [rng.choice(flags) + "".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(many)]


@on("postgres", "mysql", "trino")
def test_random_patterns_find_what_re2_finds(project):
    words, tried = [*WORDS, "\x0b", "a\u2028b", "\x85"], patterns(1, 40 if project.database.dialect == "trino" else 200)
    project.database.write("t", {"word": "caseless"}, [(word,) for word in words])
    found = project.values("t", [rule("not_matches", "word", pattern=pattern) for pattern in tried])
    with duckdb.connect() as db:
        counted = "SELECT count(*) FROM unnest($1) AS t(word) WHERE regexp_matches(word, $2)"
        expected = [db.execute(counted, [words, pattern]).fetchone()[0] for pattern in tried]
    assert dict(zip(tried, found, strict=True)) == dict(zip(tried, expected, strict=True))


@on("duckdb", "mysql", "trino")
def test_unicode_classes_work_where_the_engine_has_them(project):
    project.database.write("t", {"word": "text"}, [("Éé",), ("é1",)])
    assert project.values("t", [rule("matches", "word", pattern=r"^\p{Lu}[\p{L}_]$")]) == [1]


@on("postgres", "mysql")
@pytest.mark.parametrize("pattern", [r"[\b]", "[[:vowel:]]"])
def test_a_class_that_means_nothing_is_an_error(project, pattern):
    project.database.write("t", {"word": "text"}, [("b",)])
    results = project.scan("t", [rule("matches", "word", pattern=pattern)]).results
    assert [result.outcome for result in results] == ["error"]
