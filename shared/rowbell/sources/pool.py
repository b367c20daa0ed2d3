"""A source's connections: opened when first needed, and never more than it allows."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

C = TypeVar("C")


class Pool(Generic[C]):
    def __init__(self, size: int, connect: Callable[[], C], reusable: Callable[[C], bool]) -> None:
        self._turns, self._connect, self._reusable = threading.Semaphore(size), connect, reusable
        self._idle: list[C] = []
        self._busy: set[C] = set()

    @contextmanager
    def lend(self) -> Iterator[C]:
        with self._turns:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            self._busy.add(connection)
            try:
                yield connection
            finally:
                self._busy.discard(connection)
                if self._reusable(connection):
                    self._idle.append(connection)

    def busy(self) -> list[C]:
        return list(self._busy)

    def drain(self) -> Iterator[C]:
        """Gives up the idle connections, to be closed."""
        while self._idle:
            yield self._idle.pop()
