"""What the handlers share: going through a batch of messages, and logging and counting without leaking."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from pydantic import TypeAdapter, ValidationError

from rowbell.aws.clients import client, explained
from rowbell.aws.stack import own_stack
from rowbell.errors import AwsError, RowbellError, UsageError
from rowbell.messages import Scan
from rowbell.stages.queued.letters import Queue

Answer = dict[str, Any]
RETRY_SECONDS = 30  # for each receive so far


@cache
def logger() -> Logger:
    return Logger(service="rowbell")


def count(**numbers: int) -> None:
    """A metric is paid for by the hour in which it is sent, so zeros are left out."""
    metrics = EphemeralMetrics(namespace="Rowbell", service=own_stack().name)
    for name, number in numbers.items():
        if number:
            metrics.add_metric(name, MetricUnit.Count, number)
    if metrics.metric_set:
        metrics.flush_metrics()


def each_message(queue: Queue, event: dict[str, Any], kind: Any, handle: Callable[[Any, int], object]) -> Answer:
    """Calls `handle` with each message, read as a `kind`, and its count of receives. Answers with those that failed."""

    def handle_record(record: SQSRecord) -> None:
        receives = int(record.attributes.approximate_receive_count)
        try:
            if isinstance(message := _read(kind, record.body), Scan):  # a function that is killed says no more
                logger().info(queue, job=message.request.job_id, scan=message.id, message_id=record.message_id)
            handle(message, receives)
        except Exception as error:
            _report(error, record, receives)
            # Left alone, it would stay hidden, and hold up its lane, for as long as the function may run.
            with suppress(AwsError), explained("Its retry cannot be brought forward"):
                client("sqs").change_message_visibility(
                    QueueUrl=own_stack().resources.url(queue),
                    ReceiptHandle=record.receipt_handle,
                    VisibilityTimeout=RETRY_SECONDS * receives,
                )
            raise

    # The one FIFO queue is read a message at a time, so no failure has later messages to hold back.
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return dict(process_partial_response(event, handle_record, processor))


def _read(kind: Any, body: str) -> Any:
    try:
        return _adapter(kind).validate_json(body)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors())
        raise UsageError(f"It is not a message of this queue. {'; '.join(problems)}") from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _report(error: Exception, record: SQSRecord, receives: int) -> None:
    """Others' exceptions may quote a cell or a password, so of those only the type and the place are logged."""
    known = isinstance(error, RowbellError)
    logger().error(
        str(error) if known else type(error).__name__,
        message_id=record.message_id,
        receives=receives,
        trace=None if known else traceback.format_tb(error.__traceback__),
    )
    count(FailedMessages=1)
