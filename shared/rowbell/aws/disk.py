"""A Lambda's temporary folder, which outlives a scan that is killed."""

import os
import shutil
from pathlib import Path
from tempfile import gettempdir


def clear_leftovers() -> None:
    """They hold copies of users' rows, and would leave the next table too little room."""
    if "AWS_LAMBDA_FUNCTION_NAME" in os.environ:  # anywhere else, the folder is shared with scans that still run
        for folder in Path(gettempdir()).glob("rowbell-*"):
            shutil.rmtree(folder, ignore_errors=True)
