"""Why a point failed: one statement to choose the baseline, one the columns, and one for each column and pair."""

from collections.abc import Callable
from itertools import combinations

from rowbell.anomalies.points import within
from rowbell.errors import MeasureError, SourceError, TimedOut, TooCostly
from rowbell.explain import baseline, wording
from rowbell.explain.baseline import Baseline
from rowbell.explain.columns import low_cardinality
from rowbell.explain.failure import Failure
from rowbell.explain.segments import Change, Segment, Sums, accounting, added, value_of
from rowbell.explain.sums import Amounts
from rowbell.explain.wording import Explanation

PAIRED = 4  # a segment of two columns shows in each of them alone, so only the best few are paired


def explain(failure: Failure, out_of_time: Callable[[], bool] = lambda: False) -> Explanation:
    check, point, formula = failure.check, failure.point, failure.formula
    if point.outcome != "fail":
        return wording.MENDED
    if check.other or (formula.counts is None and formula.adds is None):
        return wording.not_a_sum(check)
    is_mean = check.kind in ("rate", "average")
    # Too many rows of a kind can do without a baseline: where they lie among all rows is then the answer.
    unwanted = formula.counts is not None and not within(point.value, None, point.upper)
    needs_tally = formula.counts is not None and formula.counts.on_rows is None
    compares = not (unwanted and point.upper == 0) and not needs_tally
    offered = baseline.apart(baseline.candidates(failure)) if compares else []
    if not offered and not unwanted:
        return wording.no_baseline(check)

    spans = {failure.span, *(span for each in offered for span in each.spans)}
    totals = {start: added(split.values()) for start, split in Amounts.of(failure, list(spans)).split(failure).items()}
    values = {start: value_of(sums, is_mean) for start, sums in totals.items() if sums.values}
    now = totals.get(failure.span.start, Sums())
    if (is_mean and not now.values) or _passes(failure, value_of(now, is_mean)):
        return wording.CHANGED
    earlier = baseline.chosen(failure, offered, values) or (Baseline([], "") if unwanted else None)
    if earlier is None:
        return wording.no_baseline(check)
    change = Change(now, [totals[span.start] for span in earlier.spans], is_mean)
    if not change.size:
        return wording.no_baseline(check)
    splits = _splits(failure, change, earlier, out_of_time)
    return wording.found(check, change, earlier.label, accounting(splits.values()), splits)


def _passes(failure: Failure, value: float) -> bool:
    """Sums in doubles may differ from the measured value in their last digits, which must not make it pass."""
    point = failure.point
    return within(value, point.lower, point.upper) and abs(value - (point.value or 0)) > 1e-9 * abs(value)


def _splits(
    failure: Failure, change: Change, earlier: Baseline, out_of_time: Callable[[], bool]
) -> dict[tuple[str, ...], list[Segment]]:
    amounts = Amounts.of(failure, [failure.span, *earlier.spans])
    found: dict[tuple[str, ...], list[Segment]] = {}

    def split_by(*columns: str) -> None:
        if out_of_time():
            raise TimedOut("Explaining it took too long.")
        try:
            splits = amounts.split(failure, columns)
        except (SourceError, TooCostly):
            raise
        except MeasureError:  # such as more values than the sample showed
            return
        before = [splits[span.start] for span in earlier.spans]
        found[columns] = change.segments(columns, splits[failure.span.start], before)

    for column in low_cardinality(failure, failure.slice(amounts.rows.spans)):
        split_by(column)
    best = sorted((columns for columns in found if found[columns]), key=lambda columns: -found[columns][0].gain)
    for one, other in combinations([columns for columns in found if columns in best[:PAIRED]], 2):
        split_by(*one, *other)
    return found
