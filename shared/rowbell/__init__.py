"""Data-quality monitoring on a laptop, in CI, or serverless in your own AWS account."""

from typing import TYPE_CHECKING

from rowbell.errors import RowbellError, UsageError

if TYPE_CHECKING:
    from rowbell.api import Report, Result, ScanFailed, scan, scan_frame
else:

    def __getattr__(name: str) -> object:
        """The API loads when first used, so that the command line and the handlers do not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'rowbell' has no attribute '{name}'")
        from rowbell import api

        return getattr(api, name)


__all__ = ["Report", "Result", "RowbellError", "ScanFailed", "UsageError", "scan", "scan_frame"]
