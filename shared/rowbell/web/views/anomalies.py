"""Lists of anomalies. The open ones are sorted in memory; the archive is read in its own order, a part at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator, Field

from rowbell.anomalies.listing import NEWEST_FIRST, SORTS, Filter, ordered, summarize
from rowbell.model import OPEN, Anomaly, ObjectType, Severity, Status
from rowbell.store.anomalies import archive_key, archived, open_anomalies
from rowbell.web.documents import ShownAnomaly, ShownSummary
from rowbell.web.inputs import Input, Paged, Text
from rowbell.web.routes import view
from rowbell.web.visit import Visit

NOBODY = "-"  # an empty field of a form means that nothing was chosen
ARCHIVE_START = "archive"
MOST_ARCHIVED = 2000  # that one request reads

Instant = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Globs = Annotated[tuple[Text, ...], Field(max_length=50, description="Names or globs, of which one must fit.")]


class Filters(Input):
    all: bool = Field(False, description="The archive too.")
    archived: bool = Field(False, description="Only the archive.")
    status: tuple[Status, ...] = ()
    severity: Severity | None = Field(None, description="This or above.")
    recovered: bool | None = None
    source: Globs = ()
    table: Globs = ()
    column: Globs = ()
    check: Globs = ()
    type: Globs = ()
    method: Globs = ()
    object_type: tuple[ObjectType, ...] = ()
    assignee: Globs = Field((), description=f"`{NOBODY}` stands for nobody.")
    job_id: Globs = ()
    tag: Globs = ()
    since: Instant | None = Field(None, description="Detected at or after; UTC unless it has an offset.")
    until: Instant | None = Field(None, description="Detected before.")
    search: Text = Field("", description="In the id, type, object, description or remarks.")

    @property
    def filter(self) -> Filter:
        wanted = {field.name: getattr(self, field.name) for field in fields(Filter)}
        wanted["assignee"] = tuple("" if name == NOBODY else name for name in self.assignee)
        return Filter(**wanted)

    @property
    def narrowed(self) -> bool:
        return self.filter != Filter()

    @property
    def reaches_archive(self) -> bool:
        return self.all or self.archived or bool(set(self.status) - set(OPEN))

    def fitting(self, anomalies: Iterable[Anomaly]) -> Iterator[Anomaly]:
        return filter(self.filter.takes, anomalies) if self.narrowed else iter(anomalies)

    def open_ones(self, visit: Visit) -> list[Anomaly]:
        return [] if self.archived else list(self.fitting(open_anomalies(visit.store)))


class SortedFilters(Filters):
    sort: str = Field(
        NEWEST_FIRST,
        description="Of the open anomalies; a minus sign reverses it. The archive is always last changed first.",
        json_schema_extra={"enum": [sign + name for name in SORTS for sign in ("", "-")]},
    )


class AnomalySearch(SortedFilters, Paged):
    after: str = Field("0", pattern=r"^([0-9]{1,9}|archive|[0-9]{8}T[0-9]{12}-[a-z0-9]{1,100})$")
    wide: bool = Field(False, description="The page shows every field. The API always does.")


class SummarySearch(Filters, Paged):
    pass


@dataclass(frozen=True)
class Anomalies:
    anomalies: list[ShownAnomaly]
    total: int | None  # unknown when the archive is asked for
    next: str | None


@dataclass(frozen=True)
class Summaries:
    summary: list[ShownSummary]
    total: int
    next: str | None
    archived_since: datetime | None  # set when the archive goes further back than was counted


@view("/anomalies", "anomalies.html")
def anomalies(visit: Visit, given: AnomalySearch) -> Anomalies:
    """The open anomalies, or the archive. A page of the archive may be short, or empty, and still have a `next`."""
    page: list[Anomaly] = []
    if given.after.isdigit():
        found = ordered(given.open_ones(visit), given.sort)
        page, following = given.page_of(found)
        if not given.reaches_archive:
            return Anomalies(page, len(found), following)
        if len(page) == given.limit:
            return Anomalies(page, None, following or ARCHIVE_START)
    last = given.after if "-" in given.after else None
    takes = given.filter.takes
    for read, anomaly in enumerate(archived(visit.store, last, page=given.limit + 2)):
        if len(page) == given.limit or read == MOST_ARCHIVED:
            return Anomalies(page, None, last)
        if given.since and anomaly.updated_at < given.since:  # it was detected before that, as were all the rest
            break
        last = archive_key(anomaly)
        if takes(anomaly):
            page.append(anomaly)
    return Anomalies(page, None, None)


@view("/summary", "summary.html")
def summary(visit: Visit, given: SummarySearch) -> Summaries:
    """The anomalies of each object and type, counted."""
    closed = list(islice(archived(visit.store, page=1000), MOST_ARCHIVED + 1)) if given.reaches_archive else []
    beyond = closed.pop().updated_at if len(closed) > MOST_ARCHIVED else None
    rows = summarize([*given.open_ones(visit), *given.fitting(closed)])
    page, following = given.page_of(rows)
    return Summaries(page, len(rows), following, None if beyond and given.since and given.since > beyond else beyond)
