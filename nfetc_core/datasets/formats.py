"""Tells the formats apart."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from nfetc_core.datasets.conll import read_conll
from nfetc_core.datasets.conllu import read_conllu
from nfetc_core.datasets.files import Lines, numbered_lines
from nfetc_core.datasets.json_records import read_json_array, read_json_lines
from nfetc_core.datasets.nfgec import is_nfgec, read_nfgec
from nfetc_core.errors import NfetcError
from nfetc_core.records import Example


def data_files(path: Path) -> list[Path]:
    """A file, or the files of a folder such as `nfetc label` writes."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and file.name[0] not in "._")


def read_examples(path: str | Path) -> Iterator[Example]:
    empty = True
    for file in data_files(Path(path)):
        lines, opening = numbered_lines(file), []
        for number, line in lines:
            opening.append((number, line))
            if line.strip() and not line.startswith("#"):
                for example in _reader_for(line)(file, chain(opening, lines)):
                    empty = False
                    yield example
                break
    if empty:
        raise NfetcError(f"{path} holds no labelled sentences.")


def _reader_for(line: str) -> Callable[[Path, Lines], Iterator[Example]]:
    opening = "".join(line.split())
    if opening == "{" or opening.startswith('{"'):
        return read_json_lines
    if opening == "[" or opening.startswith(("[{", "[]")):
        return read_json_array
    if line.count("\t") == 9 and line.startswith("1"):
        return read_conllu
    return read_nfgec if is_nfgec(line) else read_conll
