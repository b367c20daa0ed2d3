import bz2
import codecs
import csv
import gzip
import io
import random

import pytest
from pydantic import ValidationError

from rowbell.config.source import File
from rowbell.errors import TableError
from rowbell.sources.files import limits, staging, text

CLEAN = "town,price\nKöln,2.5\nLiège,\nŽilina,40\n"
ROWS = [("Köln", 2.5), ("Liège", None), ("Žilina", 40)]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": EUROPEAN,
    "pipes": CLEAN.replace(",", "|"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": CLEAN.replace("2.5", '"2,5"'),
    "spaces after commas": CLEAN.replace(",", ", "),
    "padded header": CLEAN.replace("town,price", " town ,price  "),
    "a delimiter after each line": CLEAN.replace("\n", ",\n"),
    "a delimiter after each row": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "a delimiter after the header": CLEAN.replace("price", "price,"),
    "Excel's sep line": f"sep=;\n{EUROPEAN}",
    "title": f"Prices\n{CLEAN}",
    "padded title": f"Prices;\n;\n{EUROPEAN}",
    "title with a comma": f"Prices, by town\n\n{CLEAN}",
    "title with a comma above semicolons": f"Prices, by town\n{EUROPEAN}",
    "more titles than rows": "Prices\nAll towns\nIn euros\nNet\nDraft\nBy hand\n" + CLEAN,
    "comments": f"# made 2025-01-01\n# by: a, b, c\n{CLEAN}",
    "details as wide as the table": f"Report,Prices\nMade,2025-01-01\n\n{CLEAN}",
    "blank rows": CLEAN.replace("2.5\n", "2.5\n\n  \n,\n") + ",\n\n",
    "joined exports": CLEAN.replace("2.5\n", "2.5\n\ufefftown,price\n"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("cp1252"), mtime=0),
    "zstd": text.zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_gives_the_clean_table(read, form):
    table = read(FORMS[form])
    assert (list(table.columns), table.rows) == (["town", "price"], ROWS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_blocks_may_end_anywhere_and_the_first_accent_may_come_late(read, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK", 37)
    content = "town,price\r\n" + '"Oslo\r\nS",1\r\n' * 40 + "Köln,2\r\n" * 40
    assert read(content.encode(encoding)).rows == [("Oslo\r\nS", 1)] * 40 + [("Köln", 2)] * 40


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("town,price\nЧили,1\n".encode("cp1251"), {"encoding": "cp1251"}, [("Чили", 1)]),
        ("a,b\nx,1\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, [("x", 1)]),
        ("a^b\nx,y^1\n", {"delimiter": "^"}, [("x,y", 1)]),
        ('a,b\n"say \\"hi\\" \\\\",\\N\nx,1\n', {"quote": "backslash"}, [('say "hi" \\', None), ("x", 1)]),
        ('a\tb\n"Al" Y\t1\n', {"quote": "none", "delimiter": "tab"}, [('"Al" Y', 1)]),
        ("x,1\ny,2\n", {"header_line": 0}, [("x", 1), ("y", 2)]),
        ("p,q\nr,s\na,b\nx,y\n", {"header_line": 3}, [("x", "y")]),
        ("a,b\nx,1\nTotal,1\n\nMade by hand\n", {"footer_rows": 2}, [("x", 1)]),
        ("a,b\nx,1\nTotal,1\n", {"footer_rows": 0}, [("x", 1), ("Total", 1)]),
        ("a,b\n-,-\nx,1\n", {"null_values": "-"}, [(None, None), ("x", 1)]),
    ],
)
def test_an_option_settles_what_the_content_leaves_open(read, content, options, rows):
    assert read(content, **options).rows == rows


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("a,a,A,a_2\n1,2,3,4\n", ["a", "a_2", "A_3", "a_2_2"], [(1, 2, 3, 4)]),
        (",v\n0,1.5\n1,2.5\n", ["column1", "v"], [(0, 1.5), (1, 2.5)]),
        ("land,2023,2024\nx,1,2\ny,3,4\n", ["land", "2023", "2024"], [("x", 1, 2), ("y", 3, 4)]),
        ('"a ""b""","c\nd",e\'@\n1,2,3\n', ['a "b"', "c d", "e'@"], [(1, 2, 3)]),
        ("a,b\n x ,1\n , 2\n", ["a", "b"], [(" x ", 1), (" ", 2)]),
        ("a,b\nx;y;z,1\nu;v;w,2\n", ["a", "b"], [("x;y;z", 1), ("u;v;w", 2)]),
        ("a,b\n#1,x\n#2,y\n", ["a", "b"], [("#1", "x"), ("#2", "y")]),
        ("Staff list\nname,town\nAl,Oslo\n", ["name", "town"], [("Al", "Oslo")]),
        ("kind,n\ntotal,1\nnet,2\ntotal,3\n", ["kind", "n"], [("total", 1), ("net", 2), ("total", 3)]),
        ("a,b,c\nx,,\ny,1,2\n", ["a", "b", "c"], [("x", None, None), ("y", 1, 2)]),
        ("a,b\nx,oops\ny,1\nz,2\n", ["a", "b"], [("x", "oops"), ("y", "1"), ("z", "2")]),
        ("n\n1\n\n2\n\n", ["n"], [(1,), (None,), (2,)]),
        ('n\n1\n""\n', ["n"], [(1,), (None,)]),
        ("n\n1,5\n2\n", ["n"], [(1.5,), (2,)]),
        ("Counts by day\n\nn\n1\n2\n", ["n"], [(1,), (2,)]),
        ("tag\na\nb;c\nd\ne\n", ["tag"], [("a",), ("b;c",), ("d",), ("e",)]),
        ("tag\na\nb\nc|d\n", ["tag"], [("a",), ("b",), ("c|d",)]),
        ("film,n\nUp,1\nTotal Recall,2\n", ["film", "n"], [("Up", 1), ("Total Recall", 2)]),
        ("a,b\n", ["a", "b"], []),
    ],
)
def test_a_table_that_only_looks_odd_is_read_as_it_is(read, content, names, rows):
    table = read(content)
    assert (list(table.columns), table.rows) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\nsecret,3,4\n5,6\n", "line 3: it has 3 fields and the header has 2"),
        ('a,b\n"x\ny",2\nsecret\n5,6\n', "line 4: it has 1 field "),
        ("a,b,c\n1,x,y\n2,secret, Jo,\n3,x,y\n", "line 3: it has 4 fields"),
        ("a,b\nsecret,1,2\nsecret,3,4\n", "line 2: it has 3 fields"),
        ("a,b\nsecret,x,y\nsecret,u,v\n", "line 2: it has 3 fields"),
        ("name\nAl\nsecret, Jo\nBo\nCy\n", "line 3: it has 2 fields"),
        ("name\nAl\nBo\nsecret, Jo\n", "line 4: it has 2 fields"),
        ("n\n1\n2\nsecret,x\n3\n", "line 4: it has 2 fields"),
        ('a,b\n1,"secret\n2,x\n', "line 2: a quoted field is not closed"),
        ("a,b\nx,1\nTotal,1\n", "line 3: .* footer_rows"),
        ("a,b,c\nx,1,2\n\nsecret end of report,,\n", "line 4: .* footer_rows"),
        ("secret,1\ny,2\n", "line 1: this looks like data.* header_line"),
        ("1\n2\n3\n", "line 1: this looks like data"),
        ("a,b\n,kg\nx,1\ny,2\n", "line 2: this looks like units"),
        ("name\nsecret, Jo\nDoe, Al\n", "line 1: .* title or the header"),
        ("a,b\nx,1\n\nc,secret\nz,2\n", "line 4: this looks like a second header"),
        ("A report\n\nthe a,the b\nsecret,1,2\n", "line 4: it has 3 fields"),
        ("the a,the b\n1,2\n2,3,4,5\n", "line 3: it has 4 fields"),
        ("2020,secret\n2021,y\n", "line 1: this looks like data"),
        ("a,b\n1,5\n2,6\nTotal of secret,11\n", "line 4: .* footer_rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding"),
        (gzip.compress(CLEAN.encode() * 99, mtime=0)[:-20], "cut short"),
    ],
)
def test_a_fault_is_named_with_its_line_and_without_a_cell(read, content, message):
    with pytest.raises(TableError, match=rf"t\.csv.*{message}") as error:
        read(content)
    assert "secret" not in str(error.value).split("t.csv")[1]


def test_input_past_a_limit_is_refused(read):
    with pytest.raises(TableError, match="limit of 5,000 columns"):
        read(",".join(f"c{n}" for n in range(limits.COLUMNS + 1)))
    with pytest.raises(TableError, match="line 2: a row is longer than the limit"):
        read(gzip.compress(b"a,b\n" + b"x" * (3 * limits.ROW), 1))


@pytest.mark.parametrize("option", [{"delimiter": ";;"}, {"encoding": "rot13"}, {"date_format": "DD/MM/YYYY"}])
def test_an_option_that_cannot_work_is_refused_with_an_example(option):
    with pytest.raises(ValidationError, match="such as"):
        File(path="t.csv", **option)


def test_an_option_that_the_format_ignores_is_refused(read):
    with pytest.raises(TableError, match="no use for sheet"):
        read(CLEAN, sheet="Prices")


def random_file(rng):
    width = rng.randint(2, 5)
    letters = "ab é,;|\t\"\n\r'\\#\0"
    cell = lambda: "x" + "".join(rng.choices(letters, k=rng.randint(0, 5))) if rng.random() < 0.8 else ""  # noqa: E731
    rows = [[n, *(cell() for _ in range(width - 1))] for n in range(rng.randint(1, 30))]
    return ["id", *(f"c{n}" for n in range(1, width))], rows


def saved(rng, rows):
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=rng.choice(",;\t|"), quoting=quoting)
    out.write(rng.choice(["", "", "A report\n", "A report\nof today\n\n"]))
    for row in rows:
        writer.writerows([row] + [[]] * (rng.random() < 0.1))
    return out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(30))
def test_every_cell_that_is_written_is_read(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(staging, "BATCH", rng.choice([600, 10_000]))
    names, rows = random_file(rng)
    table = read(saved(rng, [names, *rows]))
    assert list(table.columns) == names
    assert table.rows == [(n, *(cell or None for cell in cells)) for n, *cells in rows]


@pytest.mark.parametrize("seed", range(80))
def test_after_any_damage_every_row_is_counted_or_reported(read, seed):
    rng = random.Random(seed)
    names, rows = random_file(rng)
    for row in rng.choices(rows, k=rng.randint(1, 3)):
        row[rng.randint(1, len(row)) :] = rng.choice([[], ["y"], ["", "7"], ["y"] * 6])
    try:
        table = read(saved(rng, [names, *rows]))
    except TableError as error:
        assert ", line " in str(error)
    else:
        assert (next(iter(table.columns)), [row[0] for row in table.rows]) == ("id", list(range(len(rows))))


def test_a_doubled_carriage_return_ends_one_line(read):
    assert read("n\r\r\n1\r\r\n\r\r\n2\r\r\n").rows == [(1,), (None,), (2,)]
    assert read('n,note\r\r\n1,"a\r\r\nb"\r\r\n').rows == [(1, "a\r\nb")]
