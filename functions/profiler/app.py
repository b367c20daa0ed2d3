"""Called with one scan."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.disk import clear_leftovers
from rowbell.aws.handling import Answer, each_message
from rowbell.aws.stack import own_stack
from rowbell.config.source import Source
from rowbell.messages import Scan
from rowbell.sources.engines import Engines
from rowbell.stages.queued.profile import handle

TO_FINISH = timedelta(seconds=60)  # for reading the answers and storing them


def handler(event: dict[str, Any], context: LambdaContext) -> Answer:
    clear_leftovers()
    stack = own_stack()

    def connect(sources: Mapping[str, Source]) -> Engines:
        engines = Engines(sources, stack.fetch_secret)
        engines.deadline = stack.clock() + timedelta(milliseconds=context.get_remaining_time_in_millis()) - TO_FINISH
        return engines

    return each_message(
        "scans",
        event,
        Scan,
        lambda scan, receives: handle(scan, receives, stack.store, stack.clock, stack.send, connect),
    )
