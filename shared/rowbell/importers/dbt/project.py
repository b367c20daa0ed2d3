"""A dbt project's files, and the settings that dbt_project.yml gives them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rowbell.config.document import Line
from rowbell.errors import UsageError
from rowbell.importers.reading import listed, read, required

FOLDERS = {"models": "model-paths", "seeds": "seed-paths", "snapshots": "snapshot-paths"}
FOLDERS |= {"tests": "test-paths", "macros": "macro-paths"}
DEFINED = re.compile(r"\{%-?\s*(macro|test)\s+(\w+)")
YAML = (".yml", ".yaml")


class Project:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent if path.name == "dbt_project.yml" else path
        if not (self.folder / "dbt_project.yml").is_file():
            raise UsageError(f"There is no dbt_project.yml in {self.folder}. Name the folder of a dbt project.")
        self.written = read(self.folder / "dbt_project.yml")
        self.name = required(self.written, "name")

    def files(self, kind: str, suffixes: Sequence[str]) -> Iterator[tuple[Path, tuple[str, ...]]]:
        """Each with the folders that lead to it, by which dbt_project.yml gives settings."""
        for root in listed(self.written.get(FOLDERS[kind], kind)):
            for path in sorted((base := self.folder / str(root)).rglob("*")):
                if path.suffix.lower() in suffixes and path.is_file() and not path.name.startswith((".", "#", "~")):
                    yield path, path.parent.relative_to(base).parts

    def settings(self, kind: str, path: Sequence[str]) -> dict[str, Any]:
        """The deeper a setting stands, the more it counts. Tags add up."""
        found: dict[str, Any] = {}
        level = self.written.get(kind)
        for step in (self.name, *path, None):
            if not isinstance(level, dict):
                break
            own = {
                k.lstrip("+"): v
                for k, v in level.items()
                if k[:1] == "+" or k == "freshness" or not isinstance(v, dict)
            }
            found |= own | {"tags": listed(found.get("tags")) + listed(own.get("tags"))}
            level = level.get(step)
        return found

    def variables(self) -> dict[str, Any]:
        given = self.written.get("vars")
        given = given if isinstance(given, dict) else {}
        return given | (own if isinstance(own := given.get(self.name), dict) else {})

    def place(self, line: Line) -> str:
        return f"{os.path.relpath(line.file, self.folder)}:{line.number}"

    @cached_property
    def macros(self) -> set[str]:
        """The names of the project's own macros. That of a generic test starts with `test_`."""
        paths = [path for kind in ("macros", "tests") for path, _ in self.files(kind, [".sql"])]
        return {
            f"test_{name}" if kind == "test" else name for path in paths for kind, name in DEFINED.findall(code(path))
        }

    @cached_property
    def compiled(self) -> dict[tuple[str, str], str]:
        """The table of each name and version, as dbt last worked it out."""
        path = self.folder / str(self.written.get("target-path", "target")) / "manifest.json"
        try:
            nodes = json.loads(path.read_bytes())["nodes"].values() if path.is_file() else ()
            return {
                (node["name"], str(node.get("version") or "")): f"{node['schema']}.{node['alias']}"
                for node in nodes
                if node["resource_type"] in ("model", "seed", "snapshot")
            }
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(f"{path} is not a manifest of dbt. Run `dbt parse`, or delete it.") from None


def code(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")
