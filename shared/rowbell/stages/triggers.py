"""Checks on events: which EventBridge rules the triggers need, and which tables an event makes due."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from os.path import commonprefix
from typing import Any

from rowbell.config.config import Config
from rowbell.model import digest
from rowbell.store.applied import current
from rowbell.store.store import Store
from rowbell.store.turns import change_turns

LONGEST_PATTERN = 2048  # EventBridge's default quota, in characters


def pattern_key(pattern: dict[str, Any]) -> str:
    return digest(pattern, length=10)


def event_patterns(config: Config) -> dict[str, dict[str, Any]]:
    """By pattern_key. EventBridge matches these itself, and tells us only the key."""
    return {pattern_key(it.event): it.event for table in config.tables for it in table.triggers if it.event}


def bucket_patterns(config: Config) -> dict[str, dict[str, Any]]:
    """By bucket, because a bus holds only 300 rules. The scheduler tells one prefix from another."""
    prefixes = defaultdict(set)
    for address in (trigger.s3 for table in config.tables for trigger in table.triggers if trigger.s3):
        bucket, _, prefix = address.removeprefix("s3://").partition("/")
        prefixes[bucket].add(prefix)
    return {bucket: _bucket_pattern(bucket, sorted(some)) for bucket, some in prefixes.items()}


def _bucket_pattern(bucket: str, prefixes: list[str]) -> dict[str, Any]:
    keys = {"object": {"key": [{"prefix": prefix} for prefix in prefixes]}} if all(prefixes) else {}
    pattern = {
        "source": ["aws.s3"],
        "detail-type": ["Object Created"],
        "detail": {"bucket": {"name": [bucket]}, **keys},
    }
    if len(json.dumps(pattern)) <= LONGEST_PATTERN:
        return pattern
    return _bucket_pattern(bucket, [commonprefix(prefixes)[:100]])  # noqa: RUF071 (keys are not paths)


def trigger(store: Store, objects: Iterable[str], patterns: Collection[str]) -> int:
    """Marks as due the tables that new objects (as s3:// addresses) or matched patterns concern, and counts them."""
    if not (applied := current(store)):
        return 0
    addresses = set(objects)
    keys = [
        key
        for key, target in applied.targets().items()
        if any(
            pattern_key(it.event) in patterns if it.event else holds(it.s3 or "", addresses)
            for it in target.outline.triggers
        )
    ]
    mark(store, keys)
    return len(keys)


def mark(store: Store, keys: list[str]) -> None:
    change_turns(store, keys, lambda turn: replace(turn, triggered=True))


def holds(prefix: str, addresses: set[str]) -> bool:
    # s3://lake means that bucket, and not s3://lake-archive too.
    prefix = prefix if prefix.count("/") > 2 else f"{prefix}/"
    return any(address.startswith(prefix) for address in addresses)
