"""One call to SES or SNS."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from rowbell.notify.notice import Refusal
from rowbell.notify.post import TIMEOUT

OF_ONE_NOTICE = ("InvalidParameter", "ParameterValueInvalid", "BadRequestException")


@contextmanager
def client(service: Any, region: str | None) -> Iterator[Any]:
    """The notifier does the retrying. The session is new because the default one is not thread-safe."""
    config = Config(connect_timeout=TIMEOUT, read_timeout=TIMEOUT, retries={"total_max_attempts": 1})
    try:
        with closing(boto3.Session().client(service, region_name=region, config=config)) as made:
            yield made
    except ClientError as error:
        code = error.response["Error"]["Code"]
        raise Refusal(f"AWS answered {code}", down=code not in OF_ONE_NOTICE) from None
    except BotoCoreError as error:
        raise Refusal(f"AWS cannot be reached ({type(error).__name__})") from None
