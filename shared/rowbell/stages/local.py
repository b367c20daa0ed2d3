"""Rowbell in a folder: the same stages as on AWS, called in a row in one process, on SQLite."""

import getpass
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

from rowbell.config.config import Config
from rowbell.config.references import FetchSecret
from rowbell.config.table import Table
from rowbell.config.targets import Listing, listed_sources, source_target, targets
from rowbell.errors import RowbellError, UsageError
from rowbell.messages import Measurements, Request, Scan, Verdicts, next_sequence
from rowbell.model import Clock, system_clock
from rowbell.sources.engines import Engines
from rowbell.stages.evaluate import evaluate
from rowbell.stages.home import Watcher
from rowbell.stages.notify import Notifier
from rowbell.stages.selection import select
from rowbell.stages.track import retire, track
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store
from rowbell.store.tables import LISTINGS


class Folder:
    def __init__(
        self,
        path: Path,
        state: Path | None = None,
        *,
        fetch_secret: FetchSecret,
        say: Callable[[str], None] = lambda text: None,
        clock: Clock = system_clock,
    ) -> None:
        self.path, self.fetch_secret, self.say, self.clock = path, fetch_secret, say, clock
        self.state = state or path.parent / ".rowbell" / path.name
        self._sequence = 0

    @cached_property
    def config(self) -> Config:
        from rowbell.stages.configure import load_config

        return load_config(self.path)

    @cached_property
    def user(self) -> str:
        try:
            return getpass.getuser()
        except (KeyError, OSError):  # a container's user may have no name
            return "unknown"

    @cached_property
    def _database(self) -> Sqlite:
        if not self.state.is_dir() and not self.path.exists():
            raise UsageError(f"There is no {self.path}. Name a file with -c, or write one with `rowbell init`.")
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            if self.state.parent.name == ".rowbell" and not (ignore := self.state.parent / ".gitignore").exists():
                ignore.write_text("*\n")
        except OSError as error:
            raise UsageError(f"The state cannot be kept in {self.state}: {error.strerror}. See --state.") from None
        return Sqlite(self.state / "state.sqlite")

    @cached_property
    def store(self) -> Store:
        return Store(self._database)

    @cached_property
    def _notifier(self) -> Notifier:
        return Notifier(self.config, self.store, self.clock, self.fetch_secret)

    def engines(self) -> Engines:
        return Engines(self.config.sources, self.fetch_secret)

    def run(self, request: Request, names: Sequence[str], watch: Watcher) -> list[Verdicts]:
        config = self.config
        store = Store(Sqlite()) if request.dry_run and not self.state.exists() else self.store
        with nullcontext() if request.dry_run else self._turn():
            with self.engines() as engines:
                listings, done = self._list(request, engines, store)
                tables = select(config, listings, request, names)
                if names and tables:  # another source's trouble is not this scan's
                    done = [each for each in done if any(table.source == each.table.source for table in tables)]
                for number, table in enumerate(tables):
                    watch(number, len(tables))
                    done.append(self._finish(self._measure(request, table, engines, store), store))
            if not request.dry_run and not request.since:
                self._tidy(listings)
        return done

    def start(self, request: Request, names: Sequence[str]) -> None:
        if names:  # a wrong one is told now, and not lost in the background
            select(self.config, {it.key: it.value for it in self.store.query(LISTINGS)}, request, names)

        def run() -> None:
            try:
                self.run(request, names, lambda done, total: None)
            except RowbellError as error:
                self.say(str(error))

        threading.Thread(target=run, daemon=True).start()

    def tell(self, batch: str) -> None:
        for problem in self._notifier.tell(batch):
            self.say(problem)

    def _list(self, request: Request, engines: Engines, store: Store) -> tuple[dict[str, Listing], list[Verdicts]]:
        """The listings of the sources that need one, and the verdicts on those that did not answer."""
        listings, troubles = {}, []
        for source in listed_sources(self.config):
            measurements = self._measure(request, source_target(self.config, source), engines, store)
            verdicts = self._finish(measurements, store)
            if measurements.listing:
                listings[source] = measurements.listing
            else:
                troubles.append(verdicts)
        return listings, troubles

    def _measure(self, request: Request, table: Table, engines: Engines, store: Store) -> Measurements:
        from rowbell.stages.profile import profile

        self._sequence = next_sequence(self.clock(), self._sequence)
        scan = Scan(table_key=table.key, sequence=self._sequence, request=request)
        return profile(scan, table, engines, store, self.clock)

    def _finish(self, measurements: Measurements, store: Store) -> Verdicts:
        if measurements.scan.request.dry_run:
            return evaluate(measurements, self.config.retention, store, self.clock)
        with self._database.atomic():  # a scan that is killed leaves no points whose anomalies were never opened
            verdicts = evaluate(measurements, self.config.retention, store, self.clock)
            if batch := track(verdicts, self.config, store, self.clock):
                for problem in self._notifier.route(batch):
                    self.say(problem)
        return verdicts

    def _tidy(self, listings: dict[str, Listing]) -> None:
        """Voids the anomalies of tables that are no longer configured, and sends all that is pending."""
        config = self.config
        if listings.keys() >= set(listed_sources(config)):
            keys = [table.key for table in targets(config, listings) if table.checks or table.profile]
            keys += [source_target(config, source).key for source in config.sources]
            retire(keys, "Its table is no longer watched.", self.store, self.clock, config.retention)
        for problem in self._notifier.sweep(now=True):
            self.say(problem)
        self._database.purge(self.clock())

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One scan at a time, as a lease ensures on AWS. SQLite's lock is portable, and dies with its process."""
        self._database  # noqa: B018 (makes the folder)
        with closing(sqlite3.connect(self.state / "scan.lock", timeout=1, isolation_level=None)) as lock:
            waiting = False
            while True:
                try:
                    lock.execute("BEGIN IMMEDIATE")
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise UsageError(f"The state in {self.state} cannot be used: {error}. See --state.") from None
                    if not waiting:
                        self.say("Waiting for another scan to finish...")
                    waiting = True
            yield
