"""boto3 clients for the stack's own resources, made once in a process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from rowbell.errors import AwsError, RowbellError

# The default timeouts of a minute would let a VPC with no route to a service use up a Lambda without a word.
PATIENCE = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 5})
_making = Lock()  # clients may be shared among threads, but the session that makes them may not


@cache
def client(service: str, region: str | None = None) -> Any:
    make: Any = boto3.client
    with _making, explained(f"AWS cannot be used ({service})"):
        return make(service, region_name=region, config=PATIENCE)


@contextmanager
def explained(what: str, kind: type[RowbellError] = AwsError) -> Iterator[None]:
    """Turns a refusal, or missing credentials, into an error that users can act on."""
    try:
        yield
    except ClientError as error:
        refusal = error.response["Error"]
        raise kind(f"{what}: {refusal.get('Message')} ({refusal.get('Code')})") from error
    except BotoCoreError as error:
        raise kind(
            f"{what}: {str(error).rstrip('.')}. Check AWS_PROFILE, AWS_DEFAULT_REGION and the network."
        ) from error
