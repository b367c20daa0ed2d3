"""Prints what a scan or a backfill found: failures first, each with its value and its band."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from rowbell.cli.output import console, print_json, print_table, text, time_text
from rowbell.config.check import Check
from rowbell.judge.bands import range_text
from rowbell.model import SEVERITIES, Number, Outcome, group_text, number_text
from rowbell.stages.findings import Finding, result_document

STYLES: dict[Outcome, str] = {
    "fail": "bold red",
    "error": "bold magenta",
    "no_data": "yellow",
    "learning": "cyan",
    "pass": "green",
    "recorded": "dim",
}
WORDS: dict[Outcome, str] = {
    "fail": "failed",
    "error": "could not be measured",
    "no_data": "had no data",
    "learning": "still learning",
    "pass": "passed",
    "recorded": "recorded",
}
MOST_PROBLEMS, MOST_OTHERS = 50, 30


def print_document(job_id: str, found: Sequence[Finding]) -> None:
    print_json({"job_id": job_id, "results": [result_document(each) for each in found]})


def figure(number: Number | None) -> str:
    return "" if number is None else number_text(number, 6)


def band_text(lower: Number | None, upper: Number | None) -> str:
    return "" if lower is None and upper is None else range_text(lower, upper, digits=6)


def point_time(time: datetime, check: Check) -> str:
    """In the table's zone."""
    local = time.astimezone(check.zone)
    return f"{local:%Y-%m-%d}" if check.bucket in ("day", "week", "month") else time_text(local)


def subject_text(finding: Finding, timed: bool = False) -> str:
    _, check, result = finding
    details = [group_text(result.group)]
    if check and (timed or check.bucket) and (result.value is not None or result.outcome != "error"):
        details.append(point_time(result.time, check))
    return result.check + (f" [{', '.join(filter(None, details))}]" if any(details) else "")


def print_results(found: Sequence[Finding], everything: bool) -> None:
    problems = [each for each in found if each.result.outcome == "fail" or each.unmeasured]
    print_problems(problems, None if everything else MOST_PROBLEMS)
    others = [each for each in found if each.result.outcome != "fail" and not each.unmeasured]
    if others and (everything or len(others) <= MOST_OTHERS):
        rows = [
            (
                text(each.result.outcome, STYLES[each.result.outcome]),
                each.table.label,
                subject_text(each),
                figure(each.result.value),
                band_text(each.result.lower, each.result.upper),
            )
            for each in sorted(others, key=lambda each: list(STYLES).index(each.result.outcome))
        ]
        print_table(("", "table", "check", "value", "band"), rows, right=["value"])
        console().print()
    print_summary(found, " --all lists every result." if len(others) > MOST_OTHERS and not everything else "")


def print_problems(problems: Sequence[Finding], most: int | None, timed: bool = False) -> None:
    """Checks that cannot be measured for one and the same reason are shown once."""
    same: dict[object, list[Finding]] = defaultdict(list)
    for number, each in enumerate(problems):
        same[(each.table.source, each.result.message) if each.result.outcome == "error" else number].append(each)
    ordered = sorted(same.values(), key=lambda s: (s[0].result.outcome != "fail", -SEVERITIES.index(s[0].severity)))
    out = console()
    for first, *rest in ordered[:most]:
        result, tables = first.result, {each.table.label for each in (first, *rest)}
        place = first.table.label if len(tables) == 1 else f"{len(tables)} tables of {first.table.source}"
        what = f"{len(rest) + 1} checks" if rest else subject_text(first, timed)
        title = text("") + text(result.outcome.upper().replace("_", " "), STYLES[result.outcome]) + text(f"  {place}: ")
        out.print(title + text(what, "bold") + text(f"  {first.severity}", "dim"))
        out.print(text(f"      {result.message}"), soft_wrap=True)
        if (
            result.value is not None
            and first.check
            and first.check.expect.method in ("change", "percent_change", "deviation")
        ):
            out.print(text(f"      value {figure(result.value)}, band {band_text(result.lower, result.upper)}", "dim"))
    if most and len(ordered) > most:
        out.print(f"... and {len(ordered) - most:,} more. Add --all to list them.")
    if ordered:
        out.print()


def print_summary(found: Sequence[Finding], hint: str = "") -> None:
    counts = Counter(each.result.outcome for each in found)
    line = text("No checks to run." if not found else "")
    for outcome, style in STYLES.items():
        if counts[outcome]:
            line += text(", " if line else "") + text(f"{counts[outcome]:,} {WORDS[outcome]}", style)
    unjudged = len(found) - counts["pass"] - counts["fail"]
    console().print(line + text((f" ({unjudged:,} not judged)." if unjudged else "." if found else "") + hint))
