"""The options that commands share."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rowbell.config.values import parse_duration
from rowbell.stages.home import Home

Command = Callable[..., Any]

config_option = click.option(
    "-c", "--config", "path", type=click.Path(path_type=Path), default="rowbell.yaml", metavar="FILE", show_default=True
)
# Every command takes -c, even one that reads no configuration.
unused_config = click.option("-c", "--config", hidden=True, expose_value=False)


def with_home(command: Command) -> Command:
    """Adds -c, --state and --stack, and passes the Home that they name as the first argument."""

    @config_option
    @click.option("--state", type=click.Path(path_type=Path), metavar="DIR", help="Where local history is kept.")
    @click.option("--stack", metavar="NAME", help="Act on a deployed stack.")
    @wraps(command)
    def run(path: Path, state: Path | None, stack: str | None, **options: Any) -> Any:
        if stack and state:
            raise click.UsageError("--state and --stack name two different homes. Give one.")
        return command(open_home(path, state, stack), **options)

    return run


def open_home(path: Path, state: Path | None, stack: str | None) -> Home:
    if stack:
        from rowbell.aws.stack import Stack

        return Stack(stack)
    from rowbell.stages.local import Folder

    return Folder(path, state, fetch_secret=fetch_secret, say=lambda text: click.echo(text, err=True))


def fetch_secret(name: str) -> str:
    from rowbell.aws.secrets import fetch_secret

    return fetch_secret(name)


def format_option(*more: str) -> Callable[[Command], Command]:
    return click.option("--format", "form", type=click.Choice(["text", "json", *more]), default="text")


def duration(text: str) -> timedelta:
    return parse_duration(text)


def local_time(text: str) -> datetime:
    """A date or a time, with or without an offset."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a time such as 2026-10-04 or 2026-10-04T06:00:00+02:00") from None
    if not 1900 <= time.year <= 9000:
        raise ValueError(f"'{text}' is not between the years 1900 and 9000")
    return time.astimezone(UTC) if time.tzinfo else time
