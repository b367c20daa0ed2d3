from typing import NamedTuple

import pytest
from click.testing import CliRunner

import rowbell
from rowbell.cli import rowbell as command_line
from tests.docs.examples import parse, schema_mistakes


class Imported(NamedTuple):
    path: object
    text: str
    said: str

    @property
    def document(self):
        return parse(self.text)

    @property
    def left_out(self):
        prefix = "Not carried over: "
        return [line.removeprefix(prefix) for line in self.said.splitlines() if line.startswith(prefix)]

    def scan(self, **options):
        return rowbell.scan(self.path, dry_run=True, **options)


@pytest.fixture
def run_import(tmp_path, monkeypatch):
    """Saves what is printed in another folder than the one that it was read from."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("DBT_PROFILES_DIR", raising=False)

    def run(*arguments):
        done = CliRunner().invoke(command_line, ["import", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0
        assert schema_mistakes(done.stdout) == []
        (tmp_path / "saved").mkdir(exist_ok=True)
        (path := tmp_path / "saved" / "rowbell.yaml").write_text(done.stdout)
        return Imported(path, done.stdout, done.stderr)

    return run
