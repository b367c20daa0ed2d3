"""From a file's bytes to its text, a block at a time."""

import bz2
import codecs
import gzip
import sys
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader
from typing import BinaryIO, cast

from rowbell.errors import TableError
from rowbell.sources.files import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK = limits.MB


def blocks(path: str, stream: BinaryIO, encoding: str | None) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    try:
        for number, block in enumerate(_unpacked(cast(BufferedReader, stream))):
            # ASCII is the same in UTF-8 and Windows-1252, so the choice waits for the first block that shows it.
            if decoder is None and not block.isascii():
                encoding = _encoding(block)
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block) if decoder else block.decode("ascii")
            yield text if number else text.lstrip("\ufeff")
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise TableError(f"{path} is not all {encoding} text. Set encoding to the one that it was saved in.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError):
        raise TableError(f"{path} cannot be decompressed: it is damaged or cut short.") from None


def _unpacked(stream: BufferedReader) -> Iterator[bytes]:
    """Blocks that end with a line, and so with a whole character."""
    start = stream.peek(10)
    source: BufferedIOBase = stream
    if start.startswith(b"\x1f\x8b"):
        source = gzip.GzipFile(fileobj=stream)
    elif start.startswith(b"\x28\xb5\x2f\xfd"):
        source = zstd.ZstdFile(stream)
    elif start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
        source = bz2.BZ2File(stream)
    while block := source.read(BLOCK):
        block += source.readline(limits.ROW)
        # A line end in UTF-16 has a second byte.
        yield block + source.read(len(block) % 2) if b"\0" in block else block


def _encoding(block: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(block, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"
