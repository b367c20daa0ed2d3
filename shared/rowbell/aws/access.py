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
from rowbell.stages.apply import athena_urls
from rowbell.stages.triggers import bucket_patterns


def gaps(config: Config, stack: Stack) -> Iterator[str]:
    """Warnings and not errors, since a bucket's or a secret's own policy may grant what the stack does not."""
    sources, routes = config.sources.values(), (*config.notify, *config.check_routes.values())
    athena = athena_urls(config)
    on_athena = [table for table in config.tables if table.source in athena]
    needed = {
        "SourceSecrets": _secrets(source.url for source in sources),
        "NotifySecrets": _secrets([config.heartbeat, *(text for _, text in credentials(config))]),
        "Buckets": {_bucket(file.path) for source in sources for file in (source.files or {}).values()},
        "AthenaWorkgroups": {url.options.get("workgroup", "primary") for url in athena.values()},
        "AthenaResultBuckets": {_bucket(url.options["output"]) for url in athena.values() if "output" in url.options},
        "GlueDatabases": {
            (table.table.rpartition(".")[0] or athena[table.source].path or "default").lower() for table in on_athena
        },
        "Topics": {route.sns for route in routes if route.sns} - {stack.resources.names["notice_topic"]},
    }

    def given(parameter: str, name: str) -> bool:
        return any(fnmatchcase(name, it.strip()) for it in stack.resources.parameters.get(parameter, "").split(","))

    if (mail := config.mail) and not mail.smtp and not SECRET.search(mail.sender):
        labels = mail.sender.rpartition("@")[2].split(".")  # a domain's identity covers its subdomains
        if not any(given("EmailIdentities", ".".join(labels[at:])) for at in range(len(labels))):
            needed["EmailIdentities"] = {mail.sender}
    for parameter, names in needed.items():
        for name in sorted(name for name in names if not given(parameter, name)):
            yield f"The stack may not use '{name}'. Deploy it again with that among its {parameter}."
    unknown_output = (table for table in on_athena if "output" not in athena[table.source].options)
    for prefix in sorted({it.s3 for table in unknown_output for it in table.triggers if it.s3}):
        if given("AthenaResultBuckets", _bucket(prefix)):
            yield f"If the workgroup writes its results under the trigger {prefix}, each scan will start the next."
    for bucket in bucket_patterns(config):
        with suppress(AwsError), explained("Not everyone who applies may look"):
            if "EventBridgeConfiguration" not in client("s3").get_bucket_notification_configuration(Bucket=bucket):
                yield f"The bucket '{bucket}' triggers nothing until its EventBridge notifications are turned on."


def _bucket(address: str) -> str:
    return address.removeprefix("s3://").partition("/")[0]


def _secrets(texts: Iterable[str | None]) -> set[str]:
    ids = {found[1] for text in texts if text for found in SECRET.finditer(text)}
    # An ARN ends in the secret's name, a dash and six characters.
    return {name.partition(":secret:")[2][:-7] if name.startswith("arn:") else name for name in ids}
