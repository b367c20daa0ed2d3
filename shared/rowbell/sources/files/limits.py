"""What a file may hold at most. Each is far above real use, and keeps a wrong file from taking all the memory."""

from rowbell.errors import TableError

MB = 1 << 20
FILES = 100_000  # of one table
COLUMNS = 5000
ROW = 8 * MB  # characters in one line of CSV or one JSON object
WORKBOOK = 200 * MB
WORKBOOK_UNPACKED = 1024 * MB
# The parts of a workbook that are held in memory whole, by the end of their names.
WORKBOOK_PARTS = {"sharedstrings.xml": 128 * MB, "styles.xml": 16 * MB, "workbook.xml": 16 * MB}
WORKBOOK_RATIO = 100  # of a large part to its packed size; real sheets reach about 20
SHEET_ROWS = 1_048_576


def check_columns(path: str, count: int) -> None:
    if count > COLUMNS:
        raise TableError(f"{path} has more than the limit of {COLUMNS:,} columns. Split the table.")


def row_too_long(path: str, line: int) -> TableError:
    return TableError(f"{path}, line {line}: a row is longer than the limit of {ROW // MB} MB.")
