"""Forgets the history of checks, with their cursors and locks."""

from dataclasses import replace

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.errors import UsageError, suggestion
from rowbell.measure.table import lock_problem
from rowbell.messages import Progress
from rowbell.stages.home import Home
from rowbell.stages.selection import known_tables, named
from rowbell.store import history
from rowbell.store.tables import PROGRESS


def reset(home: Home, table_name: str | None, check_name: str | None) -> list[tuple[Table, Check]]:
    """With neither name, only the checks that their lock refuses. Gives those that had something to forget."""
    tables = named(known_tables(home.config, home.store), [table_name] if table_name else [])
    names = {check.name for table in tables for check in table.checks}
    if check_name and check_name not in names:
        raise UsageError(f"There is no check '{check_name}'.{suggestion(check_name, sorted(names))}")
    forgotten = []
    for table in tables:
        progress = home.store.value(PROGRESS, table.key) or Progress()
        checks = [
            check
            for check in table.checks
            if (check.name == check_name if check_name else table_name or lock_problem(check, progress))
            and progress.places.keys() & check.keys
        ]
        if checks:
            _forget(home, table, checks)
        forgotten += [(table, check) for check in checks]
    return forgotten


def _forget(home: Home, table: Table, checks: list[Check]) -> None:
    """The points go first, so that a reset which is cut short can be run again."""
    both = [check.but(strategy=strategy) for check in checks for strategy in ("full", "incremental")]
    history.forget(home.store, table.key, both, home.clock() + home.config.retention)
    keys = {key for check in checks for key in check.keys}

    def without(progress: Progress | None) -> Progress | None:
        return progress and replace(progress, places={k: v for k, v in progress.places.items() if k not in keys})

    home.store.update(PROGRESS, table.key, without)
