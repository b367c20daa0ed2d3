"""Every example in the manual must be one that the product takes."""

import re
import shlex
import subprocess
import sys

import click
import pytest
import yaml

from rowbell.cli import rowbell
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.stages.configure import load_config
from tests.docs.examples import PAGES, ROOT, blocks, completed, parse, schema_mistakes

BLOCKS = blocks()
COMMAND = re.compile(r"^\s*(?:\$ )?(?:[A-Z_]+=\S+ )*(?:\S*/)?rowbell( [-a-z].*)?$", re.MULTILINE)
COMMANDS = [
    block._replace(text=found[1] or "")
    for block in BLOCKS
    if block.language in ("", "sh", "bash", "shell", "console")
    for found in COMMAND.finditer(block.text.replace("\\\n", " "))
]


def written_in(language):
    return [block for block in BLOCKS if block.language == language]


def placeholder(name):
    return "duckdb:///shop.duckdb" if name == "DATABASE_URL" else "https://example.com" if "URL" in name else "word"


@pytest.mark.parametrize("example", written_in("yaml"), ids=str)
def test_yaml_loads_and_satisfies_the_schema(example, tmp_path):
    whole = completed(parse(example.text), {"table": "orders", "time": "created_at"}, {"url": "postgresql://db/shop"})
    text = yaml.safe_dump(whole)
    assert schema_mistakes(text) == []
    whole.pop("include", None)  # the files are the reader's own
    (tmp_path / "rowbell.yaml").write_text(yaml.safe_dump(whole))
    environment = {name: placeholder(name) for name in re.findall(r"\$\{(\w+)\}", text)}
    assert load_config(tmp_path / "rowbell.yaml", environment).sources


@pytest.mark.parametrize("example", COMMANDS, ids=lambda example: f"{example}{example.text[:40]}")
def test_a_command_is_one_that_the_command_line_takes(example):
    words = shlex.split(re.split(r" (?:\d?>|\||&&|;|&$)", example.text)[0], comments=True)
    command, context = rowbell, click.Context(rowbell)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(context, words)
    if not {"--help", "--version"} & set(words):
        assert command.make_context("rowbell", words).args == []


@pytest.mark.parametrize("example", [each for each in written_in("python") if "import rowbell" in each.text], ids=str)
def test_python_that_uses_the_api_runs(example):
    exec(example.text, names := {})
    assert names["report"].results


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub("`[^`]*`", "", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_what_the_definitions_give():
    made = subprocess.run([sys.executable, ROOT / "scripts/reference.py"], capture_output=True, text=True).stdout
    assert (ROOT / "docs/checks.md").read_text() == made, "Run `make docs`."
    assert all(f"| `{name}` |" in made and each.meaning for name, each in DEFINITIONS.items())
