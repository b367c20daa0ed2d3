"""The profiler: from a scan to its measurements. It is the only stage that reaches users' data."""

from dataclasses import replace

from rowbell.config.table import Table
from rowbell.config.targets import Listing, profiled_tables
from rowbell.errors import MeasureError, SourceError, TableError, suggestion
from rowbell.measure import cursor
from rowbell.measure.profiling import with_profile
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Runner
from rowbell.measure.series import reading
from rowbell.measure.structure import dropped_tables
from rowbell.measure.table import measure
from rowbell.messages import Mark, Measurements, Place, Progress, Scan, Seen, Series, Trouble
from rowbell.model import Clock
from rowbell.sources.engine import Engine
from rowbell.sources.engines import Engines
from rowbell.stages.track import source_is_down
from rowbell.store.store import Store
from rowbell.store.tables import LISTINGS, PROGRESS

KEPT_PLACES = 50  # of checks that are gone, so that one which is switched off for a while finds its history again


def profile(
    scan: Scan, table: Table, engines: Engines, store: Store, clock: Clock, *, reads_rows: bool = True
) -> Measurements:
    """A problem of the user's comes back as `trouble` or as a failed reading, and is never raised."""
    stored = store.get(PROGRESS, table.key)
    before = stored.value if stored else Progress()
    done = Measurements(scan=scan, table=table, measured_at=clock(), progress_read=stored.version if stored else None)
    try:
        engine = engines[table.source]
        if table.object_type == "source":
            if source_is_down(store, table.source):  # or its anomaly would close, and open again at the next table
                engine.probe()
            listing = list_source(engine, table.source, store)
            if not scan.request.dry_run:
                store.update(LISTINGS, table.source, lambda _: listing)
            return replace(done, listing=listing)
        runner = Runner(engine, reads_rows=reads_rows)
        done = replace(done, statements=runner.statements)
        if table.object_type == "schema":
            table, series, after = _schema(scan, table, list_source(engine, table.source, store), before)
        else:
            engine.begin(scan.id, engines.deadline)
            now = scan.request.at if scan.request.pinned else engine.moment(done.measured_at)
            reader = Reader(runner, table.table, now)
            try:
                table = with_profile(table, reader.relation().columns if table.profile else [])
                series, after = measure(reader, scan.request.checks(table), scan, before)
                if not (scan.request.dry_run or scan.request.since) and any(check.explain for check in table.checks):
                    from rowbell.stages.explain import explanations

                    measured = replace(done, table=table, series=series, progress=after)
                    done = replace(done, explanations=explanations(measured, reader, store, clock))
            finally:
                reader.release()
    except SourceError as error:
        engines.down[table.source] = error
        return replace(done, trouble=Trouble("source", str(error)))
    except MeasureError as error:
        return replace(done, trouble=Trouble("table", str(error)))
    after = _pruned(after, table)
    return replace(done, table=table, series=series, progress=after if after != before else None)


def list_source(engine: Engine, source: str, store: Store) -> Listing:
    """A schema that has been dropped stays listed, with no tables, so that its loss is measured."""
    listing, earlier = engine.listing(), store.value(LISTINGS, source)
    return replace(listing, schemas={name: [] for name in (earlier.schemas if earlier else ())} | listing.schemas)


def _schema(scan: Scan, table: Table, listing: Listing, before: Progress) -> tuple[Table, list[Series], Progress]:
    if table.table not in listing.schemas:
        raise TableError(f"There is no schema '{table.table}'.{suggestion(table.table, listing.schemas)}")
    assert table.profile
    names, at = profiled_tables(table.profile, table.table, listing), scan.request.at
    table, series, places = with_profile(table, []), [], dict(before.places)
    for check in scan.request.checks(table):
        place, value = places.get(check.key, Place()), object()
        if check.metric == "table_count":
            value = len(names)
        else:
            memory = cursor.starting_point(place.marks, at)
            value = noted = dropped_tables(names, listing.schemas[table.table], memory)
            place = replace(place, marks=cursor.marked(place.marks, Mark(at, memory, noted.memory)))
        first = place.series[""].first if place.series else None
        series.append(Series(check.name, {}, [reading(at, value)], first))
        places[check.key] = replace(place, series={"": Seen({}, min(first or at, at))})
    return table, series, replace(before, places=places)


def _pruned(progress: Progress, table: Table) -> Progress:
    current = {key for check in table.checks for key in check.keys}
    gone = [key for key in progress.places if key not in current][:-KEPT_PLACES]
    return replace(progress, places={key: place for key, place in progress.places.items() if key not in gone})
