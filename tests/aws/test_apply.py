"""`rowbell apply`."""

import json

import pytest

from rowbell.aws.access import gaps
from rowbell.aws.clients import client
from rowbell.aws.stack import Stack
from rowbell.errors import AwsError, UsageError
from rowbell.stages.apply import propose, publish, require_publishable
from rowbell.stages.configure import load_config
from rowbell.stages.triggers import LONGEST_PATTERN, bucket_patterns
from rowbell.store.applied import DIRECTORIES, ENTRIES, current
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store
from tests.aws.cloud import START, Cloud

ROWS = "{name: rows, metric: row_count, expect: {min: 1}}"
ORDERS, REFUNDS = (f"table: {table}, checks: [{ROWS}]" for table in ("orders", "refunds"))
FULL = """
timezone: Europe/Berlin
holidays: US
calendar: [{from: 2026-11-27, to: 2026-11-30, tables: ["fin*"]}]
people: {ana: {email: ana@example.com}}
notify: [{slack: "${secret:slack}", remind: 24h}]
profile: {expect: iqr}
sources:
  shop:
    url: postgresql://me:${secret:shop#password}@db/shop
    profile: {overrides: {public.orders: {row_count: {deviation: 20}}, public.orders.coupon: {null_count: skip}}}
  lake: {files: {trips: {path: "s3://lake/*.csv", delimiter: ";"}}}
tables:
  - source: shop
    table: orders
    time: {column: ts, format: epoch_ms}
    delay: 90m
    checks:
      - {metric: row_count, bucket: day, group_by: [region], notify: {webhook: "${secret:hook}"}}
      - {metric: value, column: balance, expect: {change: {max: 0.1}, versus: {average: 7d}}}
      - {rule: between, column: day, min: 2020-01-01}
      - {rule: accepted_values, column: code, values: [010, 1.50, a, true]}
      - {metric: percent, column: code, of: {in: [a, b]}}
      - {metric: row_count_difference, other: refunds, lookback: 2d}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "rowbell.yaml").write_text(text)
        return load_config(tmp_path / "rowbell.yaml", {"PASSWORD": "hunter2"})

    return read


def rules():
    return [json.loads(rule["EventPattern"]) for rule in client("events").list_rules()["Rules"]]


def test_what_is_published_is_read_back_with_the_same_series_and_no_difference(read):
    config, store = read(FULL), Store(Sqlite())
    require_publishable(config)
    publish(propose(config, store), store, START, "ana")
    (table,) = config.tables
    assert [it.key for it in current(store).table(table.key).checks] == [it.key for it in table.checks]
    again = propose(read(FULL), store)
    assert (again.differences, again.is_new) == ([], False)


def test_switching_off_a_globs_check_counts_as_a_removal(read):
    text, store = (
        f"sources: {{db: {{url: 'postgresql://me@db/shop'}}}}\ntables:\n- {{table: 'o*', checks: [{ROWS}]}}\n",
        Store(Sqlite()),
    )
    publish(propose(read(text), store), store, START, "ana")
    proposal = propose(read(text + "- {table: orders, enabled: false}\n"), store)
    assert [difference.kind for difference in proposal.differences] == ["removed"]


def test_the_differences_are_shown_and_a_dry_run_publishes_nothing(cloud, shop):
    shop.apply(f"table: orders, checks: [{ROWS}, {{name: ids, metric: max, column: id}}]", REFUNDS)
    before = cloud.stack.config
    changed = "table: orders, checks: [{name: rows, metric: row_count}, {name: ids, metric: min, column: id}]"
    lines = shop.apply(changed, "table: t1, checks: [" + ROWS + "]", options=["--dry-run"], top="retention: 9w").output
    assert lines.splitlines() == [
        "~ setting retention",
        "+ table shop/t1",
        "- table shop/refunds",
        "~ check shop/orders: rows (expect)",
        "! check shop/orders: ids (metric): starts a new series",
        "Nothing was published. Applying this needs --allow-removals.",
    ]
    assert cloud.stack.config == before


def test_a_removal_must_be_allowed(cloud, shop):
    shop.apply(ORDERS, REFUNDS)
    with pytest.raises(UsageError, match="--allow-removals"):
        shop.apply(ORDERS)
    assert len(cloud.stack.config.tables) == 2
    shop.apply(ORDERS, options=["--allow-removals"])
    assert len(cloud.stack.config.tables) == 1
    assert "already has" in shop.apply(ORDERS).output


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("sources: {s: {url: 'postgresql://me:${PASSWORD}@db/shop'}}", "sources.s.url"),
        ("sources: {s: {url: 'postgresql://${secret:user}:hunter2@db/shop'}}", "sources.s.url"),
        ("sources: {s: {url: 'postgresql://me:hunter2@db:${secret:port}/shop'}}", "sources.s.url"),
        ("sources: {s: {url: 'postgresql://me@db/shop?password=hunter2'}}", "sources.s.url"),
        ("sources: {s: {url: 'duckdb:///shop.duckdb'}}", "local file"),
        ("sources: {s: {files: {rates: rates.csv}}}", "sources.s.files.rates"),
        ("notify: {slack: 'https://hooks.example.com/${PASSWORD}'}", "slack"),
        ("notify: {webhook: '${secret:hook}', secret: hunter2}", "secret"),
        ("notify: {pagerduty: hunter2}", "pagerduty"),
        ("heartbeat: https://example.com/hunter2", "heartbeat"),
    ],
)
def test_a_local_path_or_a_credential_is_refused_and_not_repeated(read, text, where):
    with pytest.raises(UsageError, match=where) as refusal:
        require_publishable(read(text))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "${secret:url}",
        "postgresql://me@db/shop",
        "postgresql://${secret:a#u}:${secret:a#p}@db/shop?password=${secret:b}",
    ],
)
def test_a_url_whose_credentials_are_references_is_taken(read, url):
    assert require_publishable(read(f"sources: {{s: {{url: '{url}'}}}}")) is None


def test_of_two_applies_at_once_the_second_is_refused(read):
    store = Store(Sqlite())
    first, second = propose(read(FULL), store), propose(read("retention: 9w"), store)
    version = publish(first, store, START, "ana")
    with pytest.raises(UsageError, match="Someone else"):
        publish(second, store, START, "bo")
    assert current(store).version == version


def test_old_versions_do_not_pile_up(read):
    store = Store(Sqlite())
    for days in range(1, 6):
        publish(propose(read(f"{FULL}retention: {days}d"), store), store, START, "ana")
    assert len(list(store.query(DIRECTORIES))) == len(list(store.query(ENTRIES))) == 2


def test_rules_come_and_go_with_their_triggers_and_gaps_in_access_are_told(cloud, shop):
    client("s3").create_bucket(Bucket="lake")
    triggers = "triggers: [{s3: 's3://lake/a/'}, {s3: 's3://lake/b/'}, {event: {source: [acme]}}]"
    output = shop.apply(f"{ORDERS}, {triggers}", top="notify: {slack: '${secret:slack}'}").output
    assert "'slack'. Deploy it again with that among its NotifySecrets" in output
    assert "'lake' triggers nothing until" in output and "'shop'" not in output
    assert len(rules()) == 2
    shop.apply(f"{ORDERS}, triggers: {{event: {{source: [acme]}}}}")
    assert rules() == [{"source": ["acme"]}]


def on_athena(options, trigger="s3://lake"):
    table = f"{{source: lake, triggers: {{s3: '{trigger}'}}, {ORDERS}}}"
    return f"sources: {{lake: {{url: 'athena://us-east-1/Sales?workgroup=checks{options}'}}}}\ntables: [{table}]\n"


def test_what_athena_and_ses_need_and_the_stack_lacks_is_told(read):
    config = read(on_athena("&output=s3://results/r", "s3://lake/a/") + "mail: {from: bell@ops.example.com}")
    given = {"AthenaWorkgroups": "checks", "AthenaResultBuckets": "results", "GlueDatabases": "sales"}
    given["EmailIdentities"] = "example.com"
    with Cloud() as cloud:
        assert [gap.split()[-1] for gap in gaps(config, cloud.stack)] == [f"{parameter}." for parameter in given]
    with Cloud(**given) as cloud:
        assert not list(gaps(config, cloud.stack))
        [warning] = gaps(read(on_athena("", "s3://results")), cloud.stack)
        assert "each scan will start the next" in warning


def test_a_trigger_that_athenas_own_results_would_fire_is_refused(read):
    for trigger in ("s3://lake", "s3://lake/res", "s3://lake/results/"):
        with pytest.raises(UsageError, match="each scan would start the next"):
            require_publishable(read(on_athena("&output=s3://lake/results", trigger)))
    require_publishable(read(on_athena("&output=s3://lake/results", "s3://lake/orders/")))
    require_publishable(read(on_athena("&output=s3://lake-results")))


def test_a_pattern_that_eventbridge_refuses_publishes_nothing(cloud, shop):
    with pytest.raises(AwsError, match="does not take the trigger"):
        shop.apply(f"{ORDERS}, triggers: {{event: {{source: acme}}}}")
    assert current(cloud.store) is None


def test_a_thousand_prefixes_of_a_bucket_fit_one_rule(read):
    triggers = ", ".join(f"{{s3: 's3://lake/tables/t{n}/'}}" for n in range(1000))
    config = read(
        f"sources: {{s: {{url: '${{secret:url}}'}}}}\ntables: [{{source: s, {ORDERS}, triggers: [{triggers}]}}]"
    )
    (pattern,) = bucket_patterns(config).values()
    assert pattern["detail"]["object"]["key"] == [{"prefix": "tables/t"}] and len(json.dumps(pattern)) < LONGEST_PATTERN


def test_a_stack_that_is_missing_or_empty_is_a_clear_error(cloud):
    with pytest.raises(AwsError, match="'nope' cannot be found in us-east-1"):
        Stack("nope")
    with pytest.raises(UsageError, match="rowbell apply --stack rowbell"):
        cloud.cli("scan")
