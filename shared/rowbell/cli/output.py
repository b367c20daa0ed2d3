"""How commands print: JSON for programs, and tables for people."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic_core import to_json

from rowbell.stages.home import Watcher

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNWRAPPED = 10_000


def print_json(document: object) -> None:
    sys.stdout.buffer.write(to_json(document, inf_nan_mode="null") + b"\n")
    sys.stdout.flush()


def console(stderr: bool = False) -> "Console":
    """Prints users' text as text, and leaves lines whole when no person is looking."""
    from rich.console import Console

    class Piped(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1

    made = Piped(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = UNWRAPPED
    return made


def text(content: object, style: str = "") -> "Text":
    """Text from data or configuration, with terminal escape codes made visible."""
    from rich.text import Text

    return Text(CONTROL.sub(lambda found: ascii(found[0])[1:-1], "" if content is None else str(content)), style)


def time_text(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    """`right` names the columns of numbers. A cell may be made by `text`, to give it a style."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        whole = heading in ("ID", "trend")  # people copy the one, and the other is a drawing
        table.add_column(heading, justify="right" if heading in right else "left", overflow="fold", no_wrap=whole)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    console().print(table)


@contextmanager
def progress_bar(doing: str, units: str = "tables") -> Iterator[Watcher]:
    """Shown on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress

    columns = (progress.SpinnerColumn(), doing, progress.BarColumn(), progress.MofNCompleteColumn(), units)
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=console(True), transient=True) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
