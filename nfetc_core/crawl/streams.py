"""Opens an input as bytes, decompressed bytes or text, in bounded memory."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, TextIO, cast

import pyarrow as pa

from nfetc_core.crawl import storage
from nfetc_core.crawl.records import MAX_DOCUMENT_BYTES
from nfetc_core.errors import NfetcError

STDIN = "-"
_PIECE_CHARACTERS = 1 << 20


class _Stored(io.RawIOBase):
    """Remembers a failure of the storage itself, which parsers would report as damage in the file."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.failure: OSError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self.file.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self.file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self.file.readinto(buffer))
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def open_bytes(uri: str) -> Iterator[io.BufferedReader]:
    try:
        if storage.is_remote(uri):
            system, path = storage.file_system(uri)
            file = system.open_input_file(path)
        else:
            file = sys.stdin.buffer if uri == STDIN else io.FileIO(uri)
    except OSError as error:
        raise NfetcError(f"{uri} cannot be opened: {error.strerror or error}") from error
    stored = _Stored(file)
    try:
        with file:
            yield io.BufferedReader(stored, 1 << 20)
    finally:
        if stored.failure:
            raise NfetcError(f"{uri}: the storage failed during reading: {stored.failure}") from stored.failure


@contextmanager
def open_decompressed(uri: str) -> Iterator[BinaryIO]:
    with open_bytes(uri) as stream:
        magic = stream.peek(4)[:4]
        if magic.startswith(b"\x1f\x8b"):
            yield cast(BinaryIO, gzip.GzipFile(fileobj=stream))
        elif magic == b"\x28\xb5\x2f\xfd":
            # Arrow drops the whole of a read that meets a cut, so reads are kept small.
            yield io.BufferedReader(_Stored(pa.CompressedInputStream(stream, "zstd")), 1 << 13)
        else:
            yield stream


@contextmanager
def open_text(uri: str, encoding: str, *, newline: str | None = "") -> Iterator[TextIO]:
    """Bad bytes become lone surrogates, so that they spoil their own record and no other."""
    with open_decompressed(uri) as stream:
        yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline=newline)


def read_pieces(text: TextIO) -> Iterator[str]:
    """Lines, with a very long one cut into several pieces. Joined files can have a byte-order mark on any line."""
    starts_line = True
    for piece in iter(partial(text.readline, _PIECE_CHARACTERS), ""):
        yield piece.removeprefix("\ufeff") if starts_line else piece
        starts_line = ends_line(piece)


def ends_line(piece: str) -> bool:
    return piece.endswith(("\n", "\r"))


def join_lines(pieces: Iterable[str]) -> Iterator[str | None]:
    """Whole lines, with None in place of one that is over the limit."""
    line = BoundedText()
    for piece in pieces:
        line.add(piece)
        if ends_line(piece):
            yield line.take()
    if line.size:
        yield line.take()


class BoundedText:
    """Collects the pieces of one record, and stops keeping them once it is over the limit."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.size = 0

    def add(self, piece: str) -> None:
        self.size += len(piece)
        if self.size <= MAX_DOCUMENT_BYTES:
            self.pieces.append(piece)

    def take(self) -> str | None:
        text = "".join(self.pieces) if self.size <= MAX_DOCUMENT_BYTES else None
        self.pieces, self.size = [], 0
        return text
