"""A deployed stack as a Home, and as what its own functions work with."""

import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from rowbell.aws.clients import client, explained
from rowbell.aws.queues import send_letters
from rowbell.aws.resources import Resources
from rowbell.aws.secrets import fetch_secret
from rowbell.config.config import Config
from rowbell.config.references import FetchSecret
from rowbell.config.table import Table
from rowbell.config.targets import listed_sources, source_target
from rowbell.errors import UsageError
from rowbell.messages import Request, Verdicts, new_job_id
from rowbell.model import Clock, system_clock
from rowbell.stages.ask import ask, wait
from rowbell.stages.home import Watcher
from rowbell.stages.queued.letters import Letter, Queue, Tell
from rowbell.stages.selection import select
from rowbell.store.applied import Applied, current
from rowbell.store.dynamodb import DynamoDB
from rowbell.store.store import Store


class Stack:
    """Without a name, it is the stack whose function this is."""

    def __init__(
        self, name: str | None = None, clock: Clock = system_clock, pause: Callable[[float], None] = time.sleep
    ) -> None:
        self.resources = Resources.of_stack(name) if name else Resources.of_function()
        self.name, self.clock, self._pause = self.resources.names["stack"], clock, pause
        self.fetch_secret: FetchSecret = fetch_secret

    @cached_property
    def store(self) -> Store:
        names = self.resources.names
        return Store(
            DynamoDB(client("dynamodb"), {"history": names["history_table"], "anomalies": names["anomalies_table"]})
        )

    @property
    def config(self) -> Config:
        """Whatever was applied last, at the cost of one small read."""
        return self._applied().config

    @property
    def outline(self) -> Config:
        """The same without its checks, which is much quicker to read. It is empty until something is applied."""
        return applied.outline if (applied := current(self.store)) else Config.model_construct()

    @cached_property
    def user(self) -> str:
        """An IAM user's name, or the session's of a role, which single sign-on sets to the person's."""
        with explained("AWS cannot say who you are"):
            return str(client("sts").get_caller_identity()["Arn"]).rpartition(":")[2].rpartition("/")[2]

    def run(self, request: Request, names: Sequence[str], watch: Watcher) -> list[Verdicts]:
        applied = self._applied()
        down = self._list(applied.outline, request)
        listings = {source: listing for source, listing in applied.listings().items() if source not in down}
        tables = select(applied.config, listings, request, names)
        if names and tables:  # another source's trouble is not this scan's
            down = {source: it for source, it in down.items() if any(table.source == source for table in tables)}
        return [*down.values(), *self._answered(request, tables, watch)]

    def start(self, request: Request, names: Sequence[str]) -> None:
        applied = self._applied()
        ask(request, select(applied.config, applied.listings(), request, names), self.store, self.send, merge=True)

    def tell(self, batch: str) -> None:
        self.send("notices", [Letter(Tell(batch))])

    def send(self, queue: Queue, letters: Sequence[Letter]) -> None:
        send_letters(self.resources.url(queue), letters)

    def _list(self, config: Config, request: Request) -> dict[str, Verdicts]:
        """Has globs and profiles find the tables that are there now. Returns the verdicts on sources that are down."""
        now, sources = self.clock(), [source_target(config, source) for source in listed_sources(config)]
        listing = Request(job_id=new_job_id(now), at=now, dry_run=request.dry_run, executed_by=request.executed_by)
        return {it.table.source: it for it in self._answered(listing, sources, lambda done, total: None) if it.trouble}

    def _answered(self, request: Request, tables: Sequence[Table], watch: Watcher) -> list[Verdicts]:
        if not tables:
            return []
        ask(request, tables, self.store, self.send)
        return wait(request, tables, self.store, self.clock, self.send, self._pause, watch)

    def _applied(self) -> Applied:
        if not (applied := current(self.store)):
            raise UsageError(f"The stack has no configuration yet. Run `rowbell apply --stack {self.name}`.")
        return applied


@cache
def own_stack() -> Stack:
    """Made on a function's first call and kept while it is warm, with its clients and what it has read."""
    return Stack()
