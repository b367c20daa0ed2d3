"""Finds the examples in the manual, and completes a fragment of YAML to a whole rowbell.yaml."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml
from jsonschema import Draft7Validator
from markdown_it import MarkdownIt

from rowbell.stages.configure import ENTRY_KEYS
from rowbell.stages.schema import json_schema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*.md"))]


class Example(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks(pages=PAGES):
    return [
        Example(page, token.map[0] + 1, token.info.strip(), token.content)
        for page in pages
        for token in MarkdownIt().parse(page.read_text())
        if token.type == "fence"
    ]


class EditorLoader(yaml.SafeLoader):
    """Editors read YAML 1.2, in which dates, `NO` and `=` are text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(("timestamp", "bool", "value"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


EditorLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("^(true|false)$"), "tf")


def parse(text):
    return yaml.load(text, EditorLoader)


@cache
def validator():
    return Draft7Validator(json_schema())


def schema_mistakes(text):
    return [f"{error.json_path}: {error.message}" for error in validator().iter_errors(parse(text))]


def completed(fragment, table, source):
    """A fragment is checks, table entries, keys of a check, table or source, or keys of the file."""
    first = fragment[0] if isinstance(fragment, list) else fragment
    many = fragment if isinstance(fragment, list) else [fragment]
    if first.keys() & {"metric", "rule"}:
        whole = {"tables": [table | {"checks": many}]}
    elif isinstance(fragment, list):
        whole = {"tables" if "table" in first else "notify": many}
    elif fragment.keys() <= validator().schema["properties"].keys():
        whole = fragment
    elif fragment.keys() <= set(ENTRY_KEYS):
        whole = {"tables": [table | {"checks": [{"metric": "row_count", "bucket": "day"}]} | fragment]}
    elif fragment.keys() & {"url", "files"}:
        whole = {"sources": {"shop": fragment}}
    else:
        whole = {"tables": [table | {"checks": [{"metric": "freshness"} | fragment]}]}
    named = {each["source"] for each in [*whole.get("tables", []), whole.get("defaults", {})] if "source" in each}
    sources = dict.fromkeys(named, source) | whole.get("sources", {})
    return whole | {"sources": sources or {"shop": source}}
