"""`${secret:ID}`, from Secrets Manager."""

import re
from functools import lru_cache
from time import monotonic

from rowbell.aws.clients import client, explained
from rowbell.config.references import SecretError
from rowbell.errors import AwsError

KEPT_SECONDS = 60  # long enough to spare a call for each table, and short enough to follow a rotation


def fetch_secret(name: str) -> str:
    return _fetch(name, int(monotonic() // KEPT_SECONDS))


@lru_cache(maxsize=256)
def _fetch(name: str, period: int) -> str:
    arn = re.match(r"arn:[\w-]+:secretsmanager:([a-z0-9-]+):", name)
    failure = f"The secret '{name}' cannot be read"
    try:
        with explained(failure, SecretError):
            answer = client("secretsmanager", arn[1] if arn else None).get_secret_value(SecretId=name)
    except AwsError as error:
        raise SecretError(f"{failure}. {error}") from None
    if "SecretString" not in answer:
        raise SecretError(f"The secret '{name}' is binary. Store it as text.")
    return str(answer["SecretString"])
