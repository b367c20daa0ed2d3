"""Called each minute, and with what arrives on the events queue."""

from typing import Any

from aws_lambda_powertools.utilities.data_classes import S3EventBridgeNotificationEvent
from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.handling import Answer, count, each_message, logger
from rowbell.aws.stack import Stack, own_stack
from rowbell.stages.heartbeat import beat
from rowbell.stages.schedule import schedule, wake
from rowbell.stages.triggers import trigger


def handler(event: dict[str, Any], context: LambdaContext) -> Answer:
    return _on_events(event, own_stack()) if "Records" in event else _each_minute(own_stack())


def _each_minute(stack: Stack) -> Answer:
    done = schedule(stack.store, stack.clock, stack.send)
    count(Rounds=1, StartedScans=done.started, OverdueScans=done.overdue)
    if problem := beat(stack.outline, stack.fetch_secret, stack.clock):
        logger().warning(problem)
    return done._asdict()


def _on_events(event: dict[str, Any], stack: Stack) -> Answer:
    """Takes the batch as a whole, so that a thousand events for one table cost one write."""
    objects, patterns, wakes = set[str](), set[str](), []

    def note(message: dict[str, Any], receives: int) -> None:
        if "wake" in message:
            wakes.append(message)
        elif "pattern" in message:
            patterns.add(message["pattern"])
        else:
            created = S3EventBridgeNotificationEvent(message).detail
            objects.add(f"s3://{created.bucket.name}/{created.object.key}")

    answer = each_message("events", event, dict[str, Any], note)
    if objects or patterns:
        logger().info("Triggered", events=len(event["Records"]), tables=trigger(stack.store, objects, patterns))
    if wakes:
        count(StartedScans=wake(stack.store, stack.clock, stack.send).started)
    return answer
