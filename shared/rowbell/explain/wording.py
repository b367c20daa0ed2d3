"""An explanation, and its sentence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rowbell.config.check import Check
from rowbell.explain.segments import FEWEST_LIFT, Change, Segment, value_of
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.model import group_text

LONGEST_VALUE = 80


class Explanation(NamedTuple):
    summary: str
    segments: Sequence[Segment] = ()
    even: bool = False
    columns: Sequence[str] = ()  # those that were compared; none if nothing was
    value: float | None = None
    baseline: float | None = None
    compared_with: str | None = None


CHANGED = Explanation("The data has changed since the scan, and no longer fails. Scan it again.")
MENDED = Explanation("It has been measured again and passes, so the rows that failed are no longer there to explain.")


def not_a_sum(check: Check) -> Explanation:
    return Explanation(
        f"Only a count, sum, rate or average of rows can be split into segments, and {check.metric} is not one."
    )


def no_baseline(check: Check) -> Explanation:
    if check.windowed:
        return Explanation("There is no baseline to compare with: the times before it were empty, or would fail too.")
    reads = (
        "An incremental check reads only new rows" if check.incremental else "The check reads the table as it is now"
    )
    return Explanation(f"{reads}, so there is no baseline to compare with. Give it a `bucket` or a `lookback`.")


def found(
    check: Check, change: Change, label: str, named: list[Segment], splits: Mapping[tuple[str, ...], list[Segment]]
) -> Explanation:
    columns = [key[0] for key in splits if len(key) == 1]
    what, verb = _subject(check, change)
    lumpy = any(s.lift >= FEWEST_LIFT / (2 if s.beyond_chance() else 1) for each in splits.values() for s in each)
    if not columns:
        summary = "No other column has few enough values to compare by"
    elif named:
        first, *others = named
        summary = f"{percent(first.share)}% of {what} {verb} in {_name(first)}"
        summary += "".join(f"; {percent(other.share)}% in {_name(other)}" for other in others)
    elif lumpy:
        summary = f"No segment by {', '.join(columns)} clearly accounts for {what}"
    else:
        summary = f"{what.capitalize()} {verb} spread evenly over {', '.join(columns)}"
    summary += f", compared with {label}." if label and columns else "."
    if columns and not label and check.expect.uses_history:
        summary += " There is no baseline, so that is of all such rows, not only of the new ones."
    even, baseline = bool(columns) and not named and not lumpy, change.baseline if change.earlier else None
    return Explanation(summary, named, even, columns, value_of(change.now, change.is_mean), baseline, label or None)


def percent(share: float) -> int:
    """A segment may have moved by more than the whole did, if the rest moved the other way."""
    return min(round(100 * share), 100)


def _subject(check: Check, change: Change) -> tuple[str, str]:
    if not change.earlier:
        return "the failing rows" if DEFINITIONS[check.metric].family == "rule" else "the counted rows", "are"
    if check.metric == "row_count":
        return "the missing rows" if change.size < 0 else "the extra rows", "are"
    return "the fall" if change.size < 0 else "the rise", "is"


def _name(segment: Segment) -> str:
    def short(value: str) -> str:
        return value[:LONGEST_VALUE] + "..." if len(value) > LONGEST_VALUE else value or "''"

    return group_text({key: short(value) if isinstance(value, str) else value for key, value in segment.group.items()})
