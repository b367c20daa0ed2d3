"""The full fault simulation: python -m tests.simulation [--seeds 1000] [--first 0]"""

import argparse
import sys
import traceback
from collections import Counter

from tests.simulation.faults import Stormy
from tests.simulation.promises import check

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=1000)
parser.add_argument("--first", type=int, default=0)
options = parser.parse_args()

happened, broken = Counter(), []
for seed in range(options.first, options.first + options.seeds):
    world = Stormy(seed).run()
    happened += world.happened + Counter(scans=len(world.scans), anomalies=len(world.anomalies()))
    try:
        check(world)
    except AssertionError as error:
        broken.append(seed)
        print(f"Seed {seed}:\n{traceback.format_tb(error.__traceback__)[-1]}", flush=True)
for what, times in sorted(happened.items()):
    print(f"{times:>9,}  {what}")
print(f"{options.seeds - len(broken):,} of {options.seeds:,} schedules kept every promise.")
sys.exit(bool(broken))
