"""Checks what `sam build` made, with Lambda's Python: the layer's size, and that each handler imports from it alone.

It prints how long each import takes, and fails on none of those figures, which depend on the machine.
"""

import json
import subprocess
import sys
from pathlib import Path

BUILD = Path(".aws-sam/build").resolve()
MOST_MIB = 200
ENGINES = {"duckdb", "psycopg", "sqlglot", "pymysql", "trino"}
IMPORT = """
import json, sys, time
sys.path[:0] = sys.argv[1:3]
start = time.process_time()
from app import handler
seconds = time.process_time() - start
loaded = list(sys.modules)
for name in sys.argv[3:]:
    __import__(name)
print(json.dumps([seconds, loaded]))
"""


def imported(function: Path) -> tuple[float, set[str]]:
    """The profiler loads an engine only when a source needs it, so those are tried too."""
    later = ENGINES if function.name == "Profiler" else ()
    command = [sys.executable, "-I", "-S", "-B", "-c", IMPORT, function, BUILD / "Layer/python", *later]
    seconds, modules = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return seconds, set(modules)


def main() -> None:
    size = sum(path.stat().st_size for path in (BUILD / "Layer").rglob("*") if path.is_file()) / 2**20
    print(f"The layer is {size:.0f} MiB unpacked.")
    problems = [f"The layer is over {MOST_MIB} MiB."] if size >= MOST_MIB else []
    functions = sorted(app.parent for app in BUILD.glob("*/app.py"))
    if len(functions) != len(list(Path("functions").glob("*/app.py"))):
        problems.append("Not every folder of functions/ was built.")
    for function in functions:
        seconds, modules = min((imported(function) for _ in range(3)), key=lambda run: run[0])
        print(f"{function.name} imports in {seconds:.2f} s of CPU time.")
        if function.name != "Profiler" and modules & ENGINES:
            problems.append(
                f"{function.name} imports {', '.join(sorted(modules & ENGINES))}, as only the profiler may."
            )
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
