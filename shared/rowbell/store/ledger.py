"""Reads and writes the anomalies of one table or source as a whole."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from rowbell.anomalies.hush import Hush
from rowbell.anomalies.moves import Move
from rowbell.model import Anomaly
from rowbell.store.anomalies import HUSHES, hushing, open_in, saving, telling
from rowbell.store.backend import MOST_WRITES
from rowbell.store.store import Change, Store, Stored
from rowbell.store.tables import HEALTH, Health


class Ledger:
    """One table's or source's anomalies as they were read, and the way to write what follows from them."""

    def __init__(self, store: Store, key: str, expires: datetime) -> None:
        self.store, self.key, self.expires = store, key, expires
        self.health = store.get(HEALTH, key)
        self._anomalies: dict[str, Stored[Anomaly]] = {}
        self._hushes: dict[str, Stored[Hush]] = {}

    def read(self) -> None:
        self._anomalies = {stored.key: stored for stored in open_in(self.store, self.key)}
        if self.health is None or self.health.value.hushed:
            self._hushes = {stored.key: stored for stored in self.store.query(HUSHES.within(self.key))}

    @property
    def anomalies(self) -> list[Anomaly]:
        return [stored.value for stored in self._anomalies.values()]

    @property
    def hushes(self) -> list[Hush]:
        return [stored.value for stored in self._hushes.values()]

    def commit(self, planned: list[Move], health: Health, batch: str) -> None:
        """Each transaction rewrites the health, so that it fails if a person or another scan has come between."""
        left = self._hushes.keys() - {hush.id for move in planned for hush in move.spent}
        finished = replace(health, hushed=bool(left) or any(move.hushes for move in planned))
        *earlier, last = self.packed(planned, batch)
        over = self.health
        for changes in earlier:
            mark = HEALTH.put(self.key, replace(health, hushed=True, unfinished=True), over=over)
            self.store.commit(*changes, mark)
            over = mark.written(health)
        self.store.commit(*last, HEALTH.put(self.key, finished, over=over))

    def packed(self, planned: Iterable[Move], batch: str) -> Iterator[list[Change]]:
        """At least one transaction, each with room for one more change. No move is split."""
        pack: list[Change] = []
        for move in planned:
            changes = self._changes(move, batch)
            if len(pack) + len(changes) >= MOST_WRITES:
                yield pack
                pack = []
            pack += changes
        yield pack

    def _changes(self, move: Move, batch: str) -> list[Change]:
        changes = [HUSHES.within(self.key).delete(self._hushes[hush.id]) for hush in move.spent]
        for anomaly, event in move.steps:
            changes += saving(anomaly, self._anomalies.get(anomaly.id), self.expires)
            changes += [telling(batch, event)] if event else []
        for hush in move.hushes:
            changes += hushing(self.key, hush, self._hushes.get(hush.id), self.expires)
        return changes
