"""Times whole commands on an input and on one ten times its size: python -m benchmarks.commands [WORKLOAD...]

`growth` is the ratio of the two times, and `engine` the share of the larger run spent waiting for statements.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.workloads import WORKLOADS

ROWBELL = Path(sys.executable).with_name("rowbell")
# A child's peak memory starts at its parent's, so a small process stands between.
WATCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
open("cost", "w").write(f"{time.perf_counter() - began} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    command: str
    seconds: float
    megabytes: float
    in_engine: float | None


def timed(command, folder):
    form = ["--format", "json"] if command[0] in ("scan", "backfill") else []
    with (folder / "out").open("w") as out:
        ran = subprocess.run([sys.executable, "-Sc", WATCH, ROWBELL, *command, *form], cwd=folder, stdout=out)
    seconds, kilobytes = map(float, (folder / "cost").read_text().split())
    if ran.returncode > 1:
        sys.exit(f"rowbell {' '.join(command)} exited with {ran.returncode}: {(folder / 'out').read_text()[:2000]}")
    name = " ".join(command[: 2 if command[0] in ("anomalies", "jobs") else 1])
    return Cost(name, seconds, kilobytes / 1024, waited(folder) if form else None)


def waited(folder):
    """Two statements run at a time, so this is the larger of the longest one and half of all, table by table."""
    job_id = json.loads((folder / "out").read_text())["job_id"]
    job = json.loads(subprocess.check_output([ROWBELL, "jobs", "show", job_id, "--format", "json"], cwd=folder))
    times = [[statement["seconds"] for statement in scan["statements"]] for scan in job["scans"]]
    return sum(max(*each, sum(each) / 2) for each in times if each)


def run(workload, scale):
    with TemporaryDirectory() as name:
        return [timed(command, Path(name)) for command in workload(Path(name), scale)]


def main():
    known = {workload.__name__: workload for workload in WORKLOADS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(known))
    print("| Input (x1) | Command | x1 s | x10 s | Growth | x10 MB | Engine |\n|---|---|---|---|---|---|---|")
    for name in parser.parse_args().workloads or known:
        for small, large in zip(run(known[name], 1), run(known[name], 10), strict=True):
            share = "" if large.in_engine is None else f"{large.in_engine / large.seconds:.0%}"
            print(
                f"| `{name}`: {known[name].__doc__} | `{large.command}` | {small.seconds:.1f} | {large.seconds:.1f}"
                f" | {large.seconds / small.seconds:.1f} | {large.megabytes:.0f} | {share} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
