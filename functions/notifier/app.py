"""Called with batches that are in the outbox, and by the scheduler when a notice is due again."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.handling import Answer, count, each_message, logger
from rowbell.aws.stack import own_stack
from rowbell.stages.notify import Notifier
from rowbell.stages.queued.letters import Tell


def handler(event: dict[str, Any], context: LambdaContext) -> Answer:
    stack = own_stack()
    topic, app_url = stack.resources.names["notice_topic"], stack.resources.names.get("app_url")
    notifier = Notifier(stack.outline, stack.store, stack.clock, stack.fetch_secret, topic=topic, app_url=app_url)

    def handle(message: Tell, receives: int) -> None:
        for problem in notifier.tell(message.batch) if message.batch else notifier.sweep():
            logger().warning(problem)
            count(NoticeProblems=1)

    return each_message("notices", event, Tell, handle)
