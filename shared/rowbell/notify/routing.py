"""Which destinations an event goes to. No I/O."""

from collections.abc import Iterator

from rowbell.config.config import Config
from rowbell.config.notify import Channel, Route
from rowbell.config.references import SECRET
from rowbell.config.targets import matches
from rowbell.model import SEVERITIES, Anomaly, Event
from rowbell.notify.notice import Destination, settled


class Directory:
    """The destinations of a configuration. `topic` is a stack's own SNS topic, which gets every notice."""

    def __init__(self, config: Config, topic: str | None = None) -> None:
        self._config = config
        self._own = [_destination("sns", topic, "the stack")] if topic else []
        self._general = [(route, list(_reached(route, f"notify[{n}]"))) for n, route in enumerate(config.notify)]
        self._checks = {key: (route, list(_reached(route, "a check"))) for key, route in config.check_routes.items()}
        people = config.people if config.mail else {}
        self._people = {name: _destination("email", person.email, f"people.{name}") for name, person in people.items()}

    def destinations(self) -> dict[str, Destination]:
        """Each once, by key. Of two routes to one webhook, one that signs wins."""
        routed = [one for _, reached in [*self._general, *self._checks.values()] for one in reached]
        known: dict[str, Destination] = {}
        for one in [*routed, *self._people.values(), *self._own]:
            if one.key not in known or (one.secret and not known[one.key].secret):
                known[one.key] = one
        return known

    def reached_by(self, event: Event) -> list[Destination]:
        anomaly = event.anomaly
        routes = [*self._general, *(self._checks[key] for key in anomaly.routes if key in self._checks)]
        reached = [one for route, some in routes if takes(route, event) for one in some]
        if not event.reminds:
            reached += self._own
            if anomaly.assignee in self._people:
                reached.append(self._people[anomaly.assignee])
        return list({one.key: one for one in reached}.values())


def takes(route: Route, event: Event) -> bool:
    anomaly = event.anomaly
    least = route.severity or ("critical" if route.pagerduty else "info")
    return (
        SEVERITIES.index(anomaly.severity) >= SEVERITIES.index(least)
        and (not route.tags or bool(set(route.tags) & set(anomaly.tags)))
        and (not route.tables or is_about(anomaly, route.tables))
        and (not route.owner or anomaly.owner in route.owner)
        and (not event.reminds or route.remind in event.reminds)
        and (not route.pagerduty or event.kind != "assigned")
    )


def is_about(anomaly: Anomaly, tables: tuple[str, ...]) -> bool:
    return any(matches(name, tables) for name in names_of(anomaly.source, anomaly.table))


def names_of(source: str, table: str) -> set[str]:
    """What people may call a table: with or without its schema, or with its source. A source goes by its own name."""
    return {table, table.rpartition(".")[2], f"{source}.{table}"} if table else {source, f"{source}."}


def passes_a_mute(event: Event, destination: Destination) -> bool:
    """Resolving an incident wakes nobody, and holding it back would keep someone awake."""
    return destination.channel == "pagerduty" and settled(event)


def _reached(route: Route, where: str) -> Iterator[Destination]:
    for address in route.addresses:
        yield _destination(route.channel, address, where, route.secret, route.endpoint)


def _destination(
    channel: Channel, address: str, where: str, secret: str | None = None, endpoint: str | None = None
) -> Destination:
    shown = address.rpartition(":")[2] if channel in ("email", "sns") and not SECRET.search(address) else ""
    return Destination(channel, address, " ".join(filter(None, [channel, shown, f"({where})"])), secret, endpoint)
