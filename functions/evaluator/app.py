"""Called with a scan whose measurements are stored."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.handling import Answer, each_message
from rowbell.aws.stack import own_stack
from rowbell.messages import Scan
from rowbell.stages.queued.evaluate import handle


def handler(event: dict[str, Any], context: LambdaContext) -> Answer:
    stack = own_stack()
    return each_message(
        "measurements", event, Scan, lambda scan, receives: handle(scan, receives, stack.store, stack.clock, stack.send)
    )
