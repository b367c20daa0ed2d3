import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest

from rowbell.errors import MeasureError, TableError
from rowbell.sources.files import memory, staging

TREE = ["a.csv", "b.csv", "x/c.csv", "x/y/d.csv", "_SUCCESS", ".a.csv.crc", "_temporary/e.csv", "~$a.csv"]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("", "abcd"),
        ("x/", "cd"),
        ("*.csv", "ab"),
        ("*", "ab"),
        ("**/*.csv", "abcd"),
        ("**.csv", "abcd"),
        ("*/*.csv", "c"),
        ("x/**", "cd"),
        ("[ac].csv", "a"),
        ("_temporary/*.csv", "e"),
    ],
)
def test_a_path_stands_for_its_files_without_markers(engine_for, write, tmp_path, path, names):
    for name in TREE:
        write(f"lake [old]/{name}", "n\n1\n")
    assert "".join(Path(file.path).stem for file in engine_for(f"{tmp_path}/lake [old]/{path}").files("t")) == names


@pytest.mark.parametrize("path", ["gone.csv", "gone/*.csv", "*.parquet", "gone/a/b.csv"])
def test_a_path_with_no_file_is_named(table, write, tmp_path, path):
    write("a.csv", "n\n1\n")
    with pytest.raises(TableError) as error:
        table(tmp_path / path)
    assert str(tmp_path / path) in str(error.value)


@pytest.mark.parametrize("name", ["a[1].parquet", "a*.parquet", "it's [x]/a?.parquet", "k=v/no-suffix"])
def test_a_real_file_is_meant_whatever_its_name_holds(read, write, parquet, name):
    write("a1.parquet", parquet("SELECT 1 AS n"))
    assert read(parquet("SELECT 2 AS n"), name).rows == [(2,)]


def test_a_link_is_followed(table, write, parquet, tmp_path):
    (tmp_path / "link.parquet").symlink_to(write("store/blob", parquet("SELECT 1 AS n")))
    write("lake/a.csv", "n\n1\n")
    (tmp_path / "lake/loop").symlink_to(tmp_path / "lake")
    assert table(tmp_path / "link.parquet").rows == table(tmp_path / "lake").rows == [(1,)]


def test_a_folder_may_link_to_parquet_elsewhere(table, write, parquet, tmp_path):
    write("lake/a.parquet", parquet("SELECT 1 AS n"))
    (tmp_path / "lake/b.parquet").symlink_to(write("store/blob", parquet("SELECT 2 AS n")))
    assert table(tmp_path / "lake/*.parquet").rows == [(1,), (2,)]


def test_files_are_joined_by_name(table, write, parquet, tmp_path):
    write("csv/1.csv", "a,b\n1,x\n")
    write("csv/2.csv", "")
    write("csv/3.csv", "c;A\ny;2.5\n")
    write("parquet/1.parquet", parquet("SELECT 1 AS a, 'x' AS b"))
    write("parquet/2.parquet", parquet("SELECT 'y' AS c, 2.5::DOUBLE AS A"))
    assert table(tmp_path / "csv").rows == table(tmp_path / "parquet").rows == [(1, "x", None), (2.5, None, "y")]


@pytest.mark.parametrize(("suffix", "name"), [("csv", "n"), ("parquet", "n"), ("parquet", "file_index")])
def test_hive_keys_are_columns_with_one_type_whichever_files_are_read(table, write, parquet, tmp_path, suffix, name):
    folders = ["dt=2025-03-01/month=09/r=a%2Fb", "dt=2025-03-02/month=10/r=__HIVE_DEFAULT_PARTITION__"]
    for n, folder in enumerate(folders, 7):
        write(f"env=x/{folder}/f.{suffix}", f"{name}\n{n}\n" if suffix == "csv" else parquet(f"SELECT {n} AS {name}"))
    rows = [(7, date(2025, 3, 1), "09", "a/b"), (8, date(2025, 3, 2), "10", None)]
    assert table(tmp_path / "env=x").rows == rows
    assert table(tmp_path / "env=x", pick=lambda file: file.partitions["month"] == "10").rows == rows[1:]


def test_a_key_that_the_files_hold_themselves_is_not_added(table, write, tmp_path):
    write("lake/n=1/f.csv", "N\n2\n")
    assert table(tmp_path / "lake").rows == [(2,)]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("notes.md", "differ in format"),
        ("b.parquet", r"b\.parquet is not a whole Parquet file"),
        ("_delta_log/0.json", "Delta"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(table, write, parquet, tmp_path, other, message):
    write("lake/a.parquet", parquet("SELECT 1 AS n"))
    write(f"lake/{other}", "something else")
    with pytest.raises(TableError, match=message):
        table(tmp_path / "lake")


def test_a_fingerprint_changes_with_its_file_alone(engine_for, write, tmp_path):
    write("a.csv", "n\n1\n")
    changed = write("b.csv", "n\n1\n")
    engine = engine_for(tmp_path)
    before = engine.files("t")
    os.utime(changed, (1, 1))
    engine.release("t")
    assert [old == new for old, new in zip(before, engine.files("t"), strict=True)] == [True, False]


def test_text_is_parsed_once_and_freed_when_its_last_reader_is_done(engine_for, write):
    engine = engine_for(write("a.csv", "n\n1\n"))
    with ThreadPoolExecutor(2) as pool:
        relation, same = pool.map(engine.relation, ["t", "main.T"])
    assert relation is same
    engine.release("t")
    assert engine.run(f"FROM {engine.sql(relation.expression)}").rows == [(1,)]
    del relation, same
    assert os.listdir(engine.scratch.name) == []


def test_a_statement_cannot_read_beyond_the_configured_paths(engine_for, write, parquet):
    engine = engine_for(write("a.parquet", parquet("SELECT 1 AS n")))
    with pytest.raises(MeasureError, match="Permission"):
        engine.run(f"FROM '{write('b.csv', 'n')}'")


def test_a_lambda_leaves_room_beside_duckdb(engine_for, write, monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1024")
    engine = engine_for(write("a.csv", "n\n1\n"))
    assert engine.run("SELECT current_setting('memory_limit')").rows == [("512.0 MiB",)]


def test_large_text_lowers_the_memory_limit_but_costs_no_statement_its_answer(engine_for, write, monkeypatch):
    monkeypatch.setattr(staging, "BATCH", 100)
    monkeypatch.setattr(memory, "LEAST", 80 << 20)
    monkeypatch.setattr(memory, "PER_THREAD", 80 << 20)
    engine = engine_for(write("a.csv", "n\n" + "1\n" * 10))
    limit = "SELECT current_setting('memory_limit')"
    unlimited = engine.run(limit).rows
    engine.relation("t")
    assert engine.run(limit).rows == [("80.0 MiB",)]
    assert engine.run("SELECT quantile_cont(n, 0.5) FROM range(9000001) AS r(n)").rows == [(4_500_000,)]
    assert engine.run(limit).rows == [("80.0 MiB",)]
    engine.release("t")
    assert engine.run(limit).rows == unlimited


def test_plain_files_load_no_heavy_library(write, parquet):
    files = {"p": str(write("a.parquet", parquet("SELECT 1 AS n"))), "c": str(write("a.csv", "n\n1\n"))}
    script = (
        "import sys; from rowbell.config.source import Source; from rowbell.sources.files import Files;"
        f"engine = Files(Source(files={files})); engine.relation('p'); engine.relation('c'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"boto3", "fsspec", "bs4", "openpyxl", "pandas", "numpy"} & set(loaded)
