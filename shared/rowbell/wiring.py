"""Makes the Home that the command line and the Python API act on. AWS is imported only if it is used."""

import sys
from pathlib import Path

from rowbell.errors import UsageError
from rowbell.stages.home import Home


def open_home(path: Path, state: Path | None = None, stack: str | None = None) -> Home:
    if stack and state:
        raise UsageError("A state folder and a stack are two different homes. Name one of them.")
    if stack:
        from rowbell.aws.stack import Stack

        return Stack(stack)
    from rowbell.stages.local import Folder

    return Folder(path, state, fetch_secret=fetch_secret, say=lambda text: print(text, file=sys.stderr))


def fetch_secret(name: str) -> str:
    from rowbell.aws.secrets import fetch_secret

    return fetch_secret(name)
