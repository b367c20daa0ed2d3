"""The whole configuration, with its files joined and its defaults filled in."""

from datetime import timedelta

from pydantic import Field

from rowbell.config.expect import Expect
from rowbell.config.notify import Mail, Person, Route, WebAddress
from rowbell.config.source import Source
from rowbell.config.table import Oddity, SwitchedOff, Table
from rowbell.config.values import Model, Name, Period, Some, Zone


class Profiling(Model):
    """The global `profile`."""

    enabled: bool = True
    expect: Expect | None = None


class Settings(Model):
    """The keys at the top of rowbell.yaml that need no filling in.

    `${NAME}` is already replaced. `${secret:...}` stays as written until `references.reveal` is called at its use.
    """

    timezone: Zone = "UTC"
    sources: dict[Name, Source] = Field(default_factory=dict)
    profile: Profiling | None = None
    notify: Some[Route] = ()
    people: dict[Name, Person] = Field(default_factory=dict)
    mail: Mail | None = None
    app_url: WebAddress | None = None  # of the web app, for the links in notices
    holidays: Some[str] = ()
    calendar: Some[Oddity] = ()
    heartbeat: str | None = Field(None, repr=False)
    retention: Period = timedelta(days=450)  # of points and archived anomalies


class Config(Settings):
    tables: tuple[Table, ...] = ()  # as listed: a name may be a glob, or appear twice. `targets` resolves them
    check_routes: dict[str, Route] = Field(default_factory=dict)  # checks' own `notify` entries, by Route.key
    switched_off: tuple[SwitchedOff, ...] = ()
