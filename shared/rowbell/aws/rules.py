"""The EventBridge rules behind tables' `triggers`. `rowbell apply` keeps them, so a new trigger needs no deployment."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rowbell.aws.clients import client, explained
from rowbell.aws.stack import Stack
from rowbell.config.config import Config
from rowbell.errors import AwsError
from rowbell.stages.triggers import bucket_patterns, event_patterns, pattern_key


@contextmanager
def rules_for(config: Config, stack: Stack) -> Iterator[None]:
    """Wraps the switch to a configuration: its rules are made before, and the others dropped after.

    A pattern that EventBridge refuses therefore stops the switch, and no event is missed during it.
    """
    events, prefix = client("events"), f"{stack.name}."  # no stack has a dot in its name
    keyed = event_patterns(config)
    wanted = {pattern_key(pattern): pattern for pattern in bucket_patterns(config).values()}
    wanted = {f"{prefix}s3{key}": pattern for key, pattern in wanted.items()} | {
        prefix + k: p for k, p in keyed.items()
    }
    with explained("The stack's EventBridge rules cannot be read"):
        pages = events.get_paginator("list_rules").paginate(NamePrefix=prefix)
        existing = {rule["Name"] for page in pages for rule in page["Rules"]}
        url = stack.resources.url("events")
        queue = client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    for name, pattern in wanted.items():
        key, target = name.removeprefix(prefix), {"Id": "rowbell", "Arn": queue}
        if key in keyed:  # the event itself, which may hold anything, stays out of the stack
            target["InputTransformer"] = {"InputTemplate": json.dumps({"pattern": key})}
        with explained(f"EventBridge does not take the trigger {json.dumps(pattern)}"):
            events.put_rule(Name=name, EventPattern=json.dumps(pattern), Description="Kept by `rowbell apply`")
            _require_done(events.put_targets(Rule=name, Targets=[target]), name)
    yield
    for name in existing - wanted.keys():
        with explained(f"The rule {name} is no longer needed, and cannot be deleted"):
            _require_done(events.remove_targets(Rule=name, Ids=["rowbell"]), name)
            events.delete_rule(Name=name)


def _require_done(answer: dict[str, Any], rule: str) -> None:
    if answer.get("FailedEntries"):
        raise AwsError(f"The rule {rule} cannot be changed: {answer['FailedEntries'][0].get('ErrorMessage')}")
