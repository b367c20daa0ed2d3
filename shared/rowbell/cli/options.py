"""The options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rowbell.wiring import open_home

Command = Callable[..., Any]

config_option = click.option(
    "-c",
    "--config",
    "path",
    type=click.Path(path_type=Path),
    default="rowbell.yaml",
    metavar="FILE",
    show_default=True,
    help="The configuration.",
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
        return command(open_home(path, state, stack), **options)

    return run


def format_option(*more: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "form",
        type=click.Choice(["text", "json", *more]),
        default="text",
        help="Text is for people, and the default.",
    )
