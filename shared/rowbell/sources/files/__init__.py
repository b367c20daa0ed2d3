"""Tables that are made of files."""

from rowbell.sources.files.engine import Files

__all__ = ["Files"]
