"""How much memory DuckDB may use before it spills to the temporary folder."""

import os

from rowbell.sources.files.limits import MB

LEAST = 400 * MB
PER_THREAD = 128 * MB


def settings(text_size: int = 0) -> str:
    """SQL that sets the limit: a share of a Lambda's memory, or of the size of the large text that is being scanned."""
    if lambda_size := os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"):
        # Python, the batches of rows and what DuckDB does not count need the rest.
        limit = max(int(lambda_size) * MB * 3 // 4 - 256 * MB, PER_THREAD)
    elif text_size:
        limit = max(LEAST, text_size // 5)
    else:
        return "RESET memory_limit; RESET threads"
    threads = min(os.cpu_count() or 1, limit // PER_THREAD)
    return f"SET memory_limit = '{limit}B'; SET threads = {threads}"
