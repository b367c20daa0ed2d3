"""One table's entry in rowbell.yaml."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from rowbell.config.values import duration_text
from rowbell.config.writing import Commented
from rowbell.errors import MeasureError, SourceError
from rowbell.measure.windows import HOUR
from rowbell.suggest import metrics
from rowbell.suggest.arrival import HISTORY, RECENT, Arrival, arrival
from rowbell.suggest.metrics import Watched
from rowbell.suggest.portion import MOST_ROWS, Portion, check_of
from rowbell.suggest.rules import Rule, rules
from rowbell.suggest.times import candidates
from rowbell.suggest.widths import expectations

Entry = dict[str, Any]
TIMES_TRIED = 3
USUAL = {"auto": "medium"}
STEADY = {"percent_change": {"min": -20, "max": 50}}
SCHEMA = Commented({"metric": "schema_changes"}, "columns added, dropped or retyped")


def suggest(table: Portion) -> Entry:
    """The table's keys, without `source` and `table`."""
    billed = table.engine.source.max_scan is not None
    small = table.complete and table.size < MOST_ROWS
    arrives, partitioned = _arrival(table, prunes=billed or not small)
    if arrives and not small:
        since = arrives.newest - (RECENT if arrives.grain == "day" else HISTORY)
        portion = table.narrowed(table.axis(arrives.time).since(since))
    elif not small and billed:
        note = "It is large and has no time column, so each scan of a column would be billed in full."
        return {"checks": [Commented({"metric": "row_count", "expect": STEADY}, above=note), SCHEMA]}
    else:
        portion = table if small else table.narrowed()
    return _Suggestion(portion, arrives, partitioned, windows_rules=billed or not small).entry()


def _arrival(table: Portion, prunes: bool) -> tuple[Arrival | None, bool]:
    """Where cost matters, the partition is the `time`: bounding it by another column's would miss late rows."""
    keys = table.files[-1].partitions if table.files else table.relation().partitions
    partitions = {key.lower() for key in keys if prunes}
    found = candidates(table.sample, table.now)
    for time in sorted(found, key=lambda each: each.column.lower() not in partitions)[:TIMES_TRIED]:
        try:
            if arrives := arrival(table, time):
                return arrives, time.column.lower() in partitions
        except SourceError:
            raise
        except MeasureError:  # such as text outside the sample that is no time
            continue
    return None, False


@dataclass
class _Suggestion:
    portion: Portion
    arrives: Arrival | None
    partitioned: bool
    windows_rules: bool

    @property
    def window(self) -> Entry:
        if not self.arrives or not (self.arrives.grain or self.windows_rules):
            return {}
        return {"bucket": self.arrives.grain or "month"}

    def entry(self) -> Entry:
        time = self.arrives.time if self.arrives else None
        found = rules(self.portion, time)
        own = [time.column] if time else []
        ruled = [rule.parameters["column"] for rule in found]
        filled, rates = metrics.nulls(self.portion, own + ruled)
        if self.windows_rules:  # a row with no time lies in no window
            filled = [name for name in filled if name not in own]
        watched = rates + metrics.averages(self.portion, own + ruled)
        found = [Rule("not_null", {"column": name}) for name in filled] + found
        schema = [] if self.partitioned and self.portion.files else [SCHEMA]  # it would open every file
        checks = [*self._freshness(), *schema, *(self._learned(watched) if self.window else self._fixed(watched))]
        return self._timing() | {"checks": checks + self._rules(found)}

    def _timing(self) -> Entry:
        if not (arrives := self.arrives):
            return {}
        time = arrives.time.model_dump() if arrives.time.format else arrives.time.column
        keys: Entry = {"time": time}
        if self.partitioned:
            keys["partition"] = Commented(time, "bounds every statement; a late load shows in row_count")
        if arrives.ended:
            note = f"The newest row is of {arrives.newest:%Y-%m-%d}, so buckets end there. If more should come,"
            note += "\nremove this line" + ("." if self.partitioned else " and give freshness a limit.")
            return keys | {"defaults": Commented({"anchor": "data"}, above=note)}
        note = f"The newest row was {arrives.lag / HOUR:.1f} hours old, so rows seem to "
        if arrives.streams:
            note += "arrive all day.\nIf they come in a daily load, raise `delay` to its hour, and freshness by 24."
        else:
            note += "come in loads.\nA bucket is judged this long after it ends. Lower it if the load is done sooner."
        return keys | {"delay": Commented(duration_text(arrives.delay), above=note)}

    def _freshness(self) -> list[Commented]:
        if not (arrives := self.arrives) or self.partitioned:  # it would read every partition
            return []
        if arrives.ended or not arrives.grain:
            return [Commented({"metric": "freshness", "expect": "none"}, "only recorded; a limit is {max: HOURS}")]
        note = "hours: the lag now, plus the longest wait for more rows"
        return [Commented({"metric": "freshness", "expect": {"max": arrives.stalest}}, note)]

    def _learned(self, watched: list[Watched]) -> list[Any]:
        arrives, portion = self.arrives, self.portion
        assert arrives
        timing = {"time": arrives.time} | ({"anchor": "data"} if arrives.ended else {"delay": arrives.delay})
        asked = [("row_count", {}), *((each.metric, {"column": each.column}) for each in watched)]
        checks = [check_of(metric, parameters, **self.window, **timing) for metric, parameters in asked]
        chosen: list[Entry | None] = [USUAL] * len(checks)
        if portion.size < MOST_ROWS:  # or its buckets are not whole
            chosen = expectations(portion, checks, arrives.newest - HISTORY)
        chosen[0] = chosen[0] or {"auto": "extra_wide"}
        written = [
            {"metric": metric, **parameters, **self.window} | ({} if expect == USUAL else {"expect": expect})
            for (metric, parameters), expect in zip(asked, chosen, strict=True)
            if expect
        ]
        note = f"Each {self.window['bucket']} is held against a band learned from those before it."
        if restless := [f"{m} {each['column']}" for (m, each), kept in zip(asked, chosen, strict=True) if not kept]:
            note += f"\nLeft out, since they would alert now or too often: {', '.join(restless)}."
        return _under(note, written)

    def _fixed(self, watched: list[Watched]) -> list[Any]:
        written: list[Entry] = [{"metric": "row_count", "expect": STEADY}]
        if self.portion.size:  # the other needs an earlier scan, and follows a loss
            written.append(
                {"name": "enough rows", "metric": "row_count", "expect": {"min": ceil(0.7 * self.portion.size)}}
            )
        for metric, column, limits in watched:
            written.append({"metric": metric, "column": column, "expect": limits if self.portion.complete else "auto"})
        why = "Rows come too seldom for buckets" if self.arrives else "No time column was found"
        return _under(f"{why}, so these measure the whole table.", written)

    def _rules(self, found: list[Rule]) -> list[Any]:
        keys = self.window if self.windows_rules else {}
        written = [{"rule": rule.name, **rule.parameters, **keys} for rule in found]
        if self.portion.complete:
            return _under(f"These held for all {self.portion.size:,} rows.", written)
        note = f"These held for the {self.portion.size:,} rows that were read. Others may break them, so their usual"
        note += " share\nis learned. Remove `unit` and `expect` to allow none."
        return _under(note, [rule | {"unit": "percent", "expect": "auto"} for rule in written])


def _under(heading: str, checks: list[Any]) -> list[Any]:
    return [Commented(check, above=heading) for check in checks[:1]] + checks[1:]
