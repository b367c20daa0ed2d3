"""`rowbell serve`: the web app, on this machine alone."""

from contextlib import suppress

import click

from rowbell.cli.options import with_home
from rowbell.errors import UsageError
from rowbell.stages.home import Home
from rowbell.stages.local import Folder
from rowbell.web.server import Server
from rowbell.web.visit import Visit

PORT = 8642


@click.command("serve")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=PORT, metavar="N", help=f"0 takes any. [default: {PORT}]"
)
@with_home
def command(home: Home, port: int) -> None:
    """Serve the web app and its JSON API on 127.0.0.1, until Ctrl-C.

    It runs no schedule: scans come from `rowbell scan`, or from its "Scan now".

    \b
    Examples:
      rowbell serve
      rowbell serve --stack rowbell --port 9000
    """
    serve(home, port)


def serve(home: Home, port: int) -> None:
    """Port 0 takes any that is free."""
    home.store  # noqa: B018 (a missing file is told here, and not on each page)
    if problem := Visit(home).problem:
        click.echo(f"You can only look until this is mended. {problem}", err=True)
    try:
        server = Server(home, port, reopened)
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    click.echo(f"Rowbell is at {server.url} (Ctrl-C stops it)")
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


def reopened(home: Home) -> Home:
    """A folder reads its file once, and a scan by the old text would undo what the new one says."""
    if isinstance(home, Folder):
        return Folder(home.path, home.state, fetch_secret=home.fetch_secret, say=home.say, clock=home.clock)
    return home
