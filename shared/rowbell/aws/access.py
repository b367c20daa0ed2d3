"""What a configuration needs that its stack was not given, so that `apply` can say so before a scan fails."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from rowbell.aws.clients import client, explained
from rowbell.aws.stack import Stack
from rowbell.config.config import Config
from rowbell.config.notify import credentials
from rowbell.config.references import SECRET
from rowbell.errors import AwsError
from rowbell.stages.triggers import bucket_patterns


def gaps(config: Config, stack: Stack) -> Iterator[str]:
    """Warnings and not errors, since a bucket's or a secret's own policy may grant what the stack does not."""
    sources, routes = config.sources.values(), (*config.notify, *config.check_routes.values())
    needed = {
        "SourceSecrets": _secrets(source.url for source in sources),
        "NotifySecrets": _secrets([config.heartbeat, *(text for _, text in credentials(config))]),
        "Buckets": {file.path.split("/")[2] for source in sources for file in (source.files or {}).values()},
        "Topics": {route.sns for route in routes if route.sns} - {stack.resources.names["notice_topic"]},
    }
    for parameter, names in needed.items():
        granted = [name.strip() for name in stack.resources.parameters.get(parameter, "").split(",")]
        for name in sorted(names):
            if not any(fnmatchcase(name, pattern) for pattern in granted):
                yield f"The stack may not use '{name}'. Deploy it again with that among its {parameter}."
    for bucket in bucket_patterns(config):
        with suppress(AwsError), explained("Not everyone who applies may look"):
            if "EventBridgeConfiguration" not in client("s3").get_bucket_notification_configuration(Bucket=bucket):
                yield f"The bucket '{bucket}' triggers nothing until its EventBridge notifications are turned on."


def _secrets(texts: Iterable[str | None]) -> set[str]:
    ids = {found[1] for text in texts if text for found in SECRET.finditer(text)}
    # An ARN ends in the secret's name, a dash and six characters.
    return {name.partition(":secret:")[2][:-7] if name.startswith("arn:") else name for name in ids}
