"""Called with scans whose verdicts are stored, with the scheduler's reports, and with other systems' commands."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.handling import Answer, each_message
from rowbell.aws.stack import own_stack
from rowbell.stages.queued.track import Message, handle


def handler(event: dict[str, Any], context: LambdaContext) -> Answer:
    stack = own_stack()
    return each_message(
        "verdicts", event, Message, lambda message, receives: handle(message, stack.store, stack.clock, stack.send)
    )
