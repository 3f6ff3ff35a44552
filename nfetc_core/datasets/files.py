"""Labelled files as numbered lines."""

import io
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from nfetc_core.errors import NfetcError

Lines = Iterator[tuple[int, str]]


def numbered_lines(path: Path) -> Lines:
    """The lines of a UTF-8 file, plain or compressed, without their ends."""
    if not path.is_file():
        raise NfetcError(f"{path}: no such file.")
    try:
        with io.TextIOWrapper(pa.input_stream(str(path)), encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                yield number, line.rstrip("\n")
    except UnicodeDecodeError as error:
        raise NfetcError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise NfetcError(f"{path} cannot be read: {error}") from error
