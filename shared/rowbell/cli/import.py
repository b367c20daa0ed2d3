"""`rowbell import`."""

import os
import sys
from pathlib import Path

import click

from rowbell.cli.options import unused_config
from rowbell.cli.output import console, text
from rowbell.importers.draft import Draft
from rowbell.stages.importing import finished

path_argument = click.argument("path", type=click.Path(path_type=Path))


@click.group("import")
def command() -> None:
    """Prints a rowbell.yaml with another tool's checks, and lists all that it could not carry over."""


@command.command()
@path_argument
@click.option("--target", metavar="NAME", help="The profile's target, in place of its default.")
@click.option("--profiles-dir", type=click.Path(path_type=Path), metavar="DIR", help="Where profiles.yml is.")
@unused_config
def dbt(path: Path, target: str | None, profiles_dir: Path | None) -> None:
    """Reads a dbt project's tests and source freshness.

    PATH is the project's folder, compiled or not. No password is written.

    \b
    Example:
      rowbell import dbt . --target prod > rowbell.yaml
    """
    from rowbell.importers.dbt import import_dbt

    _print(import_dbt(path, profiles_dir, target, os.environ), f"the dbt project in {path.resolve().name}")


@command.command()
@path_argument
@click.option("--server", metavar="NAME", help="The contract's server, in place of its first.")
@unused_config
def odcs(path: Path, server: str | None) -> None:
    """Reads a contract in the Open Data Contract Standard v3.

    \b
    Example:
      rowbell import odcs orders.odcs.yaml > rowbell.yaml
    """
    from rowbell.importers.odcs import import_odcs

    _print(import_odcs(path, server), f"the contract {path.name}")


def _print(draft: Draft, origin: str) -> None:
    document, checks = finished(draft, origin)
    sys.stdout.buffer.write(document.encode())
    sys.stdout.flush()
    lines = [*(f"Not carried over: {each}" for each in draft.left_out), *draft.cautions]
    for line in [*lines, f"Checks imported: {checks:,}. Not carried over: {len(draft.left_out):,}."]:
        console(stderr=True).print(text(line))
