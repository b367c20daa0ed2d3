"""The `rowbell` command. A command's module is imported only when it runs, which keeps start-up short."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from rowbell.errors import MeasureError, RowbellError, suggestion

# Each name is also that of a module here, which defines `command`.
COMMANDS = {
    "demo": "See the whole product on sample data.",
    "init": "Write a rowbell.yaml of suggested checks.",
    "validate": "Check the configuration, its tables and its columns.",
    "plan": "Print the SQL that a scan would run, reading no rows.",
    "scan": "Measure, judge, store and notify.",
    "backfill": "Fill and judge past buckets, or replay them.",
    "anomalies": "Look at what failed, and triage it.",
    "explain": "Name the segments that drove a change.",
    "rows": "Show the rows that break a rule, or their SQL.",
    "jobs": "Show each scan's state, SQL, time and log.",
    "history": "Show a series with its band.",
    "serve": "Serve the web app on this machine.",
    "report": "Write one HTML file to pass around.",
    "mute": "Hold notices back for a while.",
    "notify": "Try the destinations, and see what did not reach them.",
    "reset": "Forget history.",
    "apply": "Publish the configuration to a deployed stack.",
    "import": "Turn dbt tests or a data contract into a rowbell.yaml.",
    "schema": "Print the JSON Schema of rowbell.yaml, for editors.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"rowbell.cli.{cmd_name}")
        command: click.Command = module.command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{suggestion(args[0], list(COMMANDS))}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Exits as a shell reports SIGPIPE and SIGINT. Click would exit with 1, which means that a check failed."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit
            sys.exit(141)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="rowbell")
def rowbell() -> None:
    """Measures tables, holds each number against limits or a learned band, and tracks what fails.

    New here? Run `rowbell demo`, then `rowbell init YOUR_FILE_OR_DATABASE_URL`.
    """


def main() -> None:
    # Imports and results make many objects and few cycles, and none needs collecting on the way out.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package's metadata
    if isinstance(sys.stdout, TextIOWrapper):  # the locale's encoding may lack a chart's marks, or the data's letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        rowbell(prog_name="rowbell")
    except RowbellError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(3 if isinstance(error, MeasureError) else 2)
    except Exception:  # Python would exit with 1, which a pipeline reads as "a check failed"
        sys.excepthook(*sys.exc_info())
        click.echo("This is a fault in Rowbell, not in your data or configuration.", err=True)
        sys.exit(3)
