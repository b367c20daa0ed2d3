"""Installs Rowbell each way that the README offers, and runs `rowbell demo` and `rowbell serve` outside the checkout.

The wheel is built from the files as they are; the git URL gives the last commit.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
PINS = ROOT / "constraints.txt"
CONFIG = "sources: {here: {files: {t: t.csv}}}\ntables: [{table: t, checks: [{rule: not_null, column: id}]}]\n"
fetch = build_opener(ProxyHandler({})).open


def run(*command: object, folder: Path, **variables: object) -> None:
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")} | variables
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def with_pip(package: str, folder: Path) -> Path:
    run(UV, "venv", "--seed", "--python", sys.executable, "venv", folder=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", "--constraint", PINS, package, folder=folder)
    return folder / "venv/bin/rowbell"


def with_uv_tool(package: str, folder: Path) -> Path:
    command = UV, "tool", "install", "--python", sys.executable, "--constraints", PINS, package
    run(*command, folder=folder, UV_TOOL_DIR=folder / "tools", UV_TOOL_BIN_DIR=folder / "bin")
    return folder / "bin/rowbell"


def serve(rowbell: Path, folder: Path) -> None:
    """The first page, and each script and style sheet that it names, must be in the package."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen([rowbell, "serve", "--port", str(port)], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            page = first_page(address, server)
            assets = re.findall(r'(?:src|href)="(/[^"]+\.(?:css|js)[^"]*)"', page)
            if not assets or not all(fetch(address + each, timeout=30).read() for each in assets):
                sys.exit(f"The first page lacks its scripts or styles: {assets}")
        finally:
            server.terminate()


def first_page(address: str, server: subprocess.Popen) -> str:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return fetch(address, timeout=60).read().decode()
        except OSError as error:
            if not isinstance(getattr(error, "reason", None), ConnectionRefusedError):
                raise
            time.sleep(0.2)
    sys.exit("`rowbell serve` never answered.")


def main() -> None:
    with TemporaryDirectory(prefix="rowbell-wheel-") as scratch:
        run(UV, "build", "--wheel", "--out-dir", scratch, folder=ROOT)
        packages = {"wheel": str(next(Path(scratch).glob("*.whl"))), "git": f"git+{ROOT.as_uri()}"}
        for origin, package in packages.items():
            for install in (with_pip, with_uv_tool):
                (folder := Path(scratch, f"{origin}-{install.__name__}")).mkdir()
                rowbell = install(package, folder)
                run(rowbell, "demo", folder=folder)
                (folder / "rowbell.yaml").write_text(CONFIG)
                (folder / "t.csv").write_text("id\n1\n")
                run(rowbell, "scan", "--strict", folder=folder)
                serve(rowbell, folder)
                print(f"{origin}, {install.__name__.replace('_', ' ')}: demo, scan and serve work", flush=True)
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
