"""The `rowbell` command. A command's module is imported only when it runs, which keeps start-up short."""

import gc
import sys
from importlib import import_module

import click

from rowbell.errors import MeasureError, RowbellError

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
    gc.set_threshold(100_000)  # imports and results make many objects and few cycles
    try:
        rowbell(prog_name="rowbell")
    except RowbellError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(3 if isinstance(error, MeasureError) else 2)
    except Exception:  # Python would exit with 1, which a pipeline reads as "a check failed"
        sys.excepthook(*sys.exc_info())
        click.echo("This is a fault in Rowbell, not in your data or configuration.", err=True)
        sys.exit(3)
