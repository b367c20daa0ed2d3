"""Who is looking, and at which Home."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rowbell.config.config import Config
from rowbell.errors import RowbellError
from rowbell.stages.home import Home
from rowbell.store.anomalies import ARCHIVE, OPEN_ANOMALIES
from rowbell.store.backend import Item
from rowbell.store.store import Shelf, Store, Stored, T
from rowbell.store.tables import HEALTH

LISTED = {shelf.partition for shelf in (OPEN_ANOMALIES, ARCHIVE, HEALTH)}
MOST_REMEMBERED = 60_000
_remembered: dict[tuple[str, str], Any] = {}


class Refused(RowbellError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Remembering(Store):
    """Every request reads afresh, but decodes only the records that changed. That is most of what a list costs."""

    def _read(self, shelf: Shelf[T], item: Item) -> Stored[T] | None:
        if shelf.partition not in LISTED:
            return super()._read(shelf, item)
        stored: Stored[T] | None = _remembered.get(item[:2])
        if stored is None:
            if len(_remembered) >= MOST_REMEMBERED:
                _remembered.clear()
            stored = _remembered[item[:2]] = super()._read(shelf, item)
        return stored


class Visit:
    """Without a `caller` there was no sign-in: it is the Home's own user, who may do all that the commands can."""

    def __init__(self, home: Home, caller: str | None = None, outline: Callable[[], Config] | None = None) -> None:
        self.home, self.caller, self.now = home, caller, home.clock()
        self._outline = outline or (lambda: home.config)

    @cached_property
    def store(self) -> Store:
        return Remembering(self.home.store.backend)

    @cached_property
    def config(self) -> Config:
        """Its tables may lack their checks."""
        return self._outline()

    @cached_property
    def problem(self) -> str | None:
        """Why the configuration cannot be read. Stored results can be looked at all the same."""
        try:
            self.config  # noqa: B018
        except RowbellError as error:
            return str(error)
        return None

    @cached_property
    def people(self) -> list[str]:
        return [] if self.problem else list(self.config.people)

    @cached_property
    def user(self) -> str:
        """The name under `people`, for someone whose e-mail address is there."""
        caller = self.caller or self.home.user
        known = (name for name in self.people if self.config.people[name].email.lower() == caller.lower())
        return next(known, caller)

    @property
    def assignable(self) -> bool:
        return not self.people or self.user in self.people

    @property
    def may_act(self) -> bool:
        return not self.problem and (self.caller is None or self.assignable)

    def require_actor(self) -> None:
        if self.problem:
            raise Refused(409, f"Nothing can be changed until the configuration can be read. {self.problem}")
        if not self.may_act:
            raise Refused(403, f"{self.user} may look but not act. Only those under `people` in rowbell.yaml may.")
