"""What an importer makes: checks, and a list of all that did not become one."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote

from rowbell.config.values import parse_number
from rowbell.config.writing import WithReferences
from rowbell.model import Number

Written = dict[str, Any]  # as in rowbell.yaml
UNKNOWN_URL = WithReferences("${DATABASE_URL}")


class NoEquivalent(Exception):
    """Its message says why something cannot be carried over."""


class Drafted(NamedTuple):
    origin: str
    check: Written


@dataclass
class Draft:
    name: str  # of its one source
    source: Written
    dialect: str | None
    checks: dict[str, list[Drafted]] = field(default_factory=dict)  # by table
    columns: dict[str, Written] = field(default_factory=dict)  # the declarations of each table
    left_out: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def add(self, table: str, origin: str, check: Written) -> None:
        self.checks.setdefault(table, []).append(
            Drafted(origin, {k: v for k, v in check.items() if v not in (None, [])})
        )

    def leave_out(self, origin: str, reason: str) -> None:
        self.left_out.append(f"{origin}: {reason.rstrip('.')}")

    @contextmanager
    def carrying(self, origin: str) -> Iterator[None]:
        """What cannot be carried over inside it is listed, and the import goes on."""
        try:
            yield
        except NoEquivalent as reason:
            self.leave_out(origin, str(reason))


def number(written: object) -> Number:
    try:
        return parse_number(written)
    except ValueError:
        raise NoEquivalent(f"'{written}' is not a number") from None


def is_number(written: object) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", str(written)))


def times(written: object, factor: object, divisor: int = 1) -> Number:
    """In decimal arithmetic, so that 0.07 of all rows is 7 percent and no more."""
    product = Decimal(str(number(written))) * Decimal(str(factor)) / divisor
    return int(product) if product == int(product) else float(product)


def beyond(bound: object, direction: int, whole: bool) -> Number:
    """The inclusive limit that means the same as an exclusive one: the next number above (1) or below (-1)."""
    limit = number(bound)
    if whole:
        return math.floor(limit) + 1 if direction > 0 else math.ceil(limit) - 1
    return math.nextafter(limit, direction * math.inf)


def server_url(
    scheme: str, user: object, password: str | None, host: object, port: object, path: object, **options: object
) -> str:
    """`password` names an environment variable. The other parts may hold references."""

    def part(given: object) -> str:
        return quote(str(given), safe="${}/")

    login = f"{part(user)}{f':${{{password}}}' if password else ''}@" if user else ""
    query = "&".join(f"{key}={part(value)}" for key, value in options.items() if value)
    address = f"{host or ''}{f':{port}' if port else ''}"
    return WithReferences(f"{scheme}://{login}{address}/{part(path or '')}{query and '?'}{query}")


def variable(*words: str) -> str:
    return re.sub(r"\W+|^(?=\d)", "_", "_".join(words), flags=re.ASCII).upper()
