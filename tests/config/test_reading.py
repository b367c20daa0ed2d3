"""rowbell.yaml as people write and save it."""

import codecs
from datetime import timedelta

import pytest

from rowbell.config.references import parse_url, reveal
from rowbell.config.targets import targets
from rowbell.errors import UsageError
from rowbell.stages.configure import load_config

HEAD = "sources:\n  db: {url: 'postgresql://me:hunter2@host/db'}\ntables:\n  - table: t\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **environment):
        path = tmp_path / "rowbell.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, environment)

    return load


def checks(*written, table=""):
    """The first check is on line 6, or 7 with a key of the table's."""
    return (
        HEAD + (f"    {table}\n" if table else "") + "    checks:\n" + "".join(f"      - {each}\n" for each in written)
    )


def only(config):
    [table] = config.tables
    [check] = table.checks
    return check


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (checks("{metric: row_count, sevrity: info}"), 6, "Did you mean 'severity'"),
        (checks("{metric: row_count, severity: urgent}"), 6, "info, warning, critical"),
        (checks("metric: row_count\n        expect:\n          mxa: 1"), 8, "Did you mean 'max'"),
        (checks("{metric: row_count, expect: {change: {mn: 1}}}"), 6, "Did you mean 'min'"),
        (checks("{metric: row_count, expect: {min: 5, max: 1}}"), 6, "min (5) is above max (1)"),
        (checks("{metric: row_count, expect: {min: 1, deviation: 5}}"), 6, "one expectation"),
        (checks("{metric: row_count, expect: {max: 1, versus: 7d}}"), 6, "beside change or percent_change"),
        (checks("{metric: row_count, expect: {}}"), 6, "give min, max or both"),
        (checks("{metric: row_count, expect: {max: 5%}}"), 6, "not a number"),
        (checks("{metric: row_count, expect: {max: .nan}}"), 6, "not a number"),
        (checks("{metric: row_count, expect: {max:5}}"), 6, "space after the colon"),
        (checks("{metric: row_count, expect: {loads: '0 6 * * *'}}"), 6, "freshness"),
        (checks("{metric: rowcount}"), 6, "Did you mean 'row_count'"),
        (checks("{metric: not_null, column: a}"), 6, "rule: not_null"),
        (checks("{metrc: row_count}"), 6, "Did you mean 'metric'"),
        (checks("{metric: avg}"), 6, "needs 'column'"),
        (checks("{metric: avg, column: a, pattern: x}"), 6, "unknown key 'pattern'"),
        (checks("{metric: percentile, column: a, p: 101}"), 6, "0 to 100"),
        (checks("{metric: freshness}"), 6, "`time`"),
        (checks("{metric: row_count, bucket: day}"), 6, "needs a time column"),
        (checks("{metric: row_count, lookback: 2 days}", table="time: at"), 7, "90m, 36h"),
        (checks("{rule: matches, column: a, pattern: '('}"), 6, "not a regular expression"),
        (checks('{rule: matches, column: a, pattern: "\\d"}'), 6, "single quotes"),
        (checks("{rule: between, column: a}"), 6, "give min, max or both"),
        (checks("{rule: type}"), 6, "`columns`"),
        (checks("{metric: row_count, where: 'true; DROP TABLE t'}"), 6, "second statement"),
        (checks("{metric: row_count, where: 'a = 1) OR (true'}"), 6, "one SQL expression"),
        (checks("{metric: row_count, where: 'a IN (SELECT 1 FROM pg_ls_dir(''/''))'}"), 6, "no table function"),
        (checks("{metric: row_count, where: '" + "(" * 3000 + "a" + ")" * 3000 + "'}"), 6, "one SQL expression"),
        (checks("{metric: row_count, where: 'a = ''${secret:x}'''}"), 6, "a secret can stand only"),
        (checks("{metric: row_count, where: '${UNSET} = 1'}"), 6, "UNSET is not set"),
        (checks("{metric: row_count}", "{metric: row_count, expect: {min: 1}}"), 7, "line 6 is also named"),
        (checks("{metric: row_count, where: a, where: b}"), 6, "already set on line 6"),
        (checks("{metric: row_count}", table="timezone: Europe/Berlim"), 5, "Europe/Berlin"),
        (checks("{metric: row_count}", table="schedule: nightly"), 5, "cron line"),
        (checks("{metric: row_count}", table="source: dv"), 5, "no source 'dv'"),
        (checks("{metric: row_count}", table="strategy: incremental"), 5, "`cursor` or `time`"),
        (checks("{metric: row_count}", table="partition: dt"), 7, "full_scan: true"),
        (checks("{metric: row_count}", table="defaults: {bucet: day}"), 5, "Did you mean 'bucket'"),
        (HEAD + "\tchecks: []\n", 5, "spaces, not tabs"),
        (HEAD + "    checks: {metric: row_count}\n", 5, "must be a list"),
        (HEAD + "---\ntables: []\n", 5, "second document"),
        (HEAD.replace("postgresql", "postgersql"), 2, "Did you mean 'postgresql'"),
        (HEAD.replace("'postgresql://me:hunter2@host/db'", "postgresql://me:hunter2${X}@h"), 2, "in quotes"),
        (HEAD.replace("url", "ulr"), 2, "Did you mean 'url'"),
        (HEAD.replace("db'}", "db', profile: {schemas: []}}"), 2, "'schemas' is empty"),
        ("timezone:\xa0UTC\n" + HEAD, 1, "no-break spaces"),
        (f"```yaml\n{HEAD}```\n", 1, "backticks"),
        (HEAD + "holidays: USA-XX\n", 5, "no country"),
        (HEAD + "include: teams/*.yaml\n", 5, "no file matches"),
        ("a: " + "[" * 100_000, 1, "nesting"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 9)), 8, "limit"),
        ("", 1, "sources:"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_mistake_gets_its_line_and_its_remedy_and_shows_no_password(load, content, line, words):
    with pytest.raises(UsageError) as refused:
        load(content)
    assert f"rowbell.yaml, line {line}: " in str(refused.value)
    assert words in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: f"---\n{text}\n...\n".encode(),
    ],
)
def test_it_reads_the_same_however_an_editor_saved_it(load, saved):
    text = checks("{rule: accepted_values, column: größe, values: [Zürich, 5 €]}")
    assert load(saved(text)) == load(text)


def test_yamls_traps_stay_text(load):
    check = only(
        load(checks("{rule: accepted_values, column: 2024, values: [NO, on, 010, 12:30, 1.10, 2026-01-02, 7]}"))
    )
    assert check.parameters == {"column": "2024", "values": ["NO", "on", "010", "12:30", "1.10", "2026-01-02", 7]}
    expect = only(load(checks("{metric: row_count, expect: {min: 010, max: 1e3}}"))).expect
    assert (expect.min, expect.max) == (10, 1000)


@pytest.mark.parametrize("password", ["p@ss:w/o#r?d%41 ", "${nested}", "plain"])
def test_a_password_needs_no_escaping(load, password):
    url = load(HEAD.replace("hunter2", "${PASSWORD}"), PASSWORD=password).sources["db"].url
    assert parse_url(url).password == password
    url = load(HEAD.replace("me:hunter2", "${secret:db#user}:${secret:pw}")).sources["db"].url
    found = parse_url(reveal(url, {"db": '{"user": "me"}', "pw": password}.get))
    assert (found.user, found.password, found.host) == ("me", password, "host")


def test_the_nearest_default_wins_and_included_files_inherit(load, tmp_path):
    (tmp_path / "teams").mkdir()
    (tmp_path / "teams" / "a.yaml").write_text(
        "defaults: {severity: info}\nsources: {lake: {files: {u: u.csv}}}\ntables:\n"
        "  - {source: lake, table: u, delay: 2h, defaults: {column: c}, checks: [{metric: avg}, {metric: row_count}]}\n"
    )
    config = load(
        "timezone: Asia/Tokyo\ninclude: [teams/*.yaml, rowbell.yaml]\ndefaults: {severity: critical, delay: 1h}\n"
    )
    average, rows = config.tables[0].checks
    assert (average.severity, average.delay, average.timezone) == ("info", timedelta(hours=2), "Asia/Tokyo")
    assert (average.column, rows.column) == ("c", None)
    assert config.sources["lake"].files["u"].path == str(tmp_path / "teams" / "u.csv")


def test_entries_for_one_table_make_one_scan(load):
    config = load(checks("{metric: row_count}") + "  - {table: t, owner: ana, checks: [{metric: schema_changes}]}\n")
    [table] = targets(config, {})
    assert [(check.metric, check.owner) for check in table.checks] == [("row_count", None), ("schema_changes", "ana")]


def test_a_series_changes_with_what_is_measured_and_with_nothing_else(load):
    def identity(keys):
        return only(load(checks(f"{{name: it, metric: avg, column: a, {keys}}}", table="time: at"))).identity

    same = ["bucket: day", "bucket: day, expect: iqr, severity: info, schedule: hourly", "bucket: day, lookback: 9d"]
    other = [
        "bucket: week",
        "bucket: day, where: a > 0",
        "bucket: day, time: b",
        "bucket: day, group_by: g",
        "lookback: 1d",
    ]
    assert len(set(map(identity, same))) == 1
    assert len(set(map(identity, [same[0], *other]))) == 1 + len(other)


def test_a_default_name_says_what_is_measured_and_not_what_is_expected(load):
    written = "{metric: percentile, column: a, p: 90, where: b > 1, group_by: [g], lookback: 36h, expect: {max: 5}}"
    assert only(load(checks(written, table="time: at"))).name == "percentile a p 90 where b > 1 by g over 36h"


def test_checks_that_read_other_rows_get_other_default_names(load):
    keys = ["", ", anchor: data", ", time: paid_at"]
    [table] = load(checks(*(f"{{metric: row_count, lookback: 1d{each}}}" for each in keys), table="time: at")).tables
    assert [check.name for check in table.checks] == [
        "row_count over 1d",
        "row_count over 1d of data",
        "row_count over 1d on paid_at",
    ]


def test_default_tags_only_fill_in_and_a_tables_tags_add_up(load):
    def tags(table):
        written = checks("{metric: row_count}", "{metric: schema_changes, tags: own}", table=table)
        return [check.tags for check in load(written).tables[0].checks]

    assert tags("defaults: {tags: [usual]}") == [("usual",), ("own",)]
    assert tags("tags: [team]") == [("team",), ("team", "own")]
    assert tags("tags: [team]\n    defaults: {tags: [usual]}") == [("team", "usual"), ("team", "own")]


def test_the_calendar_names_tables_as_commands_and_routes_do(load):
    for name in ("t", "public.t", "db.public.*"):
        written = checks("{metric: row_count}").replace("table: t", "table: public.t")
        config = load(f"{written}calendar: [{{from: 2026-01-01, to: 2026-01-02, tables: ['{name}']}}]\n")
        assert targets(config, {})[0].calendar == config.calendar
