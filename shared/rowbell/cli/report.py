"""`rowbell report`."""

from pathlib import Path

import click

from rowbell.cli.options import with_home
from rowbell.errors import UsageError
from rowbell.stages.home import Home
from rowbell.web.report import report


@click.command("report")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    default="rowbell-report.html",
    show_default=True,
    help="- is standard output.",
)
@with_home
def command(home: Home, output: Path) -> None:
    """Write one HTML file with the open anomalies, their charts and the health of each table. It scans nothing.

    \b
    Example:
      rowbell scan; rowbell report -o quality.html
    """
    text = report(home).encode()
    try:
        with click.open_file(str(output), "wb") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"The report cannot be written to {output}: {error.strerror}. See -o.") from None
    if str(output) != "-":
        click.echo(f"Wrote {output}.")
