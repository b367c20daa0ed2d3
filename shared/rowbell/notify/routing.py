"""Which destinations an event goes to. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rowbell.config.config import Config
from rowbell.config.notify import Channel, Route
from rowbell.config.references import SECRET
from rowbell.config.table import Table
from rowbell.config.targets import is_named
from rowbell.model import SEVERITIES, Event
from rowbell.notify.notice import Destination, age, settled


class Router:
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

    def reached_by(self, event: Event, tables: Sequence[Table] = ()) -> list[Destination]:
        """The trouble of a source stands for that of its `tables`, so it reaches all who would hear of one of them."""
        reached = []
        for one in [event, *(_as_trouble_of(table, event) for table in tables)]:
            routes = [*self._general, *(self._checks[key] for key in one.anomaly.routes if key in self._checks)]
            reached += [destination for route, some in routes if takes(route, one) for destination in some]
        if not event.reminds:
            owners = [] if event.kind == "assigned" else [table.owner for table in tables]
            people = [self._people[name] for name in (event.anomaly.assignee, *owners) if name in self._people]
            reached += [*self._own, *people]
        return list({one.key: one for one in reached}.values())


def takes(route: Route, event: Event) -> bool:
    anomaly = event.anomaly
    least = route.severity or ("critical" if route.pagerduty else "info")
    return (
        SEVERITIES.index(anomaly.severity) >= SEVERITIES.index(least)
        and (not route.tags or bool(set(route.tags) & set(anomaly.tags)))
        and (not route.tables or is_named(anomaly.source, anomaly.table, route.tables))
        and (not route.owner or anomaly.owner in route.owner)
        and (not event.reminds or route.remind in event.reminds)
        and (not route.pagerduty or event.kind != "assigned")
    )


def in_order(batches: Mapping[str, Sequence[Event]], wanted: Iterable[str]) -> list[str]:
    """The wanted batches, each after those that hold an earlier event of one of its anomalies.

    Queues reorder batches, but a destination must hear that an anomaly opened before it hears that it closed.
    """
    stories = defaultdict(list)
    for name, events in batches.items():
        for event in events:
            stories[event.anomaly.id].append((age(event), name))
    ordered: dict[str, None] = {}
    seen, stack = set(), list(wanted)[::-1]
    while stack:
        if (name := stack[-1]) in seen:
            ordered[stack.pop()] = None
            continue
        seen.add(name)
        earlier = {
            (then, other)
            for event in batches.get(name, ())
            for then, other in stories[event.anomaly.id]
            if then < age(event) and other not in seen
        }
        stack += [other for _, other in sorted(earlier, reverse=True)]
    return list(ordered)


def passes_a_mute(event: Event, destination: Destination) -> bool:
    """Resolving an incident wakes nobody, and holding it back would keep someone awake."""
    return destination.channel == "pagerduty" and event.kind != "opened" and settled(event)


def tagged(event: Event, tables: Iterable[Table]) -> Event:
    """The trouble of a source carries the tags of all its tables, for those who filter after us."""
    more = {tag for table in tables for check in table.checks for tag in check.tags} - set(event.anomaly.tags)
    return replace(event, anomaly=replace(event.anomaly, tags=(*event.anomaly.tags, *sorted(more))))


def _as_trouble_of(table: Table, event: Event) -> Event:
    tags = tuple({tag for check in table.checks for tag in check.tags})
    routes = tuple(dict.fromkeys(route for check in table.checks for route in check.routes))
    return replace(
        event, anomaly=replace(event.anomaly, table=table.table, owner=table.owner, tags=tags, routes=routes)
    )


def _reached(route: Route, where: str) -> Iterator[Destination]:
    for address in route.addresses:
        yield _destination(route.channel, address, where, route.secret, route.endpoint)


def _destination(
    channel: Channel, address: str, where: str, secret: str | None = None, endpoint: str | None = None
) -> Destination:
    shown = address.rpartition(":")[2] if channel in ("email", "sns") and not SECRET.search(address) else ""
    return Destination(channel, address, " ".join(filter(None, [channel, shown, f"({where})"])), secret, endpoint)
