"""`rowbell schema`."""

import json

import click

from rowbell.cli.options import unused_config
from rowbell.stages.schema import json_schema


@click.command("schema")
@unused_config
def command() -> None:
    """Prints the JSON Schema of rowbell.yaml, with which editors complete keys and flag mistakes.

    \b
    Example:
      rowbell schema > rowbell.schema.json
    and then, on the first line of rowbell.yaml:
      # yaml-language-server: $schema=rowbell.schema.json
    """
    click.echo(json.dumps(json_schema(), indent=1))
