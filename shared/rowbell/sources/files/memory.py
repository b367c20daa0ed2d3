"""How much memory DuckDB may use before it spills to the temporary folder."""

import os

from rowbell.errors import MeasureError
from rowbell.sources.duckdb import THREADS
from rowbell.sources.files.limits import MB

LEAST = 400 * MB
PER_THREAD = 128 * MB


class ExhaustedError(MeasureError):
    """A statement needed more than the limit, and could not spill."""


def limit(text_size: int = 0, doublings: int = 0) -> int | None:
    """A share of a Lambda's memory, or of the large text that is being scanned. None leaves DuckDB its own limit."""
    if lambda_size := os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"):
        # Python, the batches of rows and what DuckDB does not count need the rest.
        return max(int(lambda_size) * MB * 3 // 4 - 256 * MB, PER_THREAD)
    return max(LEAST, text_size // 5) << doublings if text_size and doublings <= 1 else None


def settings(limit: int | None) -> str:
    if limit is None:
        return f"RESET memory_limit; {THREADS}"
    threads = min(os.cpu_count() or 1, limit // PER_THREAD)
    return f"SET memory_limit = '{limit}B'; SET threads = {threads}"
