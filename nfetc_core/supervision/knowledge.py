"""A knowledge base: names with their types, or with a sentence that defines them."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from nfetc_core.datasets import data_files
from nfetc_core.datasets.checks import clean_labels, located
from nfetc_core.datasets.files import Lines, numbered_lines
from nfetc_core.errors import NfetcError
from nfetc_core.text.characters import plain_form

_FIELDS = {
    "name": ("name", "label", "title", "entity"),
    "types": ("types", "type", "labels"),
    "aliases": ("aliases", "alternatives"),
    "sentence": ("text", "definition"),
    "description": ("description",),
}
_LIST_SEPARATOR = re.compile(r"[,;|]|\s+(?=/)")
_OPENING_CHARACTERS = 300  # enough for "X is a singer and actor"
Rows = Iterator[tuple[int | str, dict[str, Any]]]


def name_key(name: str) -> str:
    """What two spellings of a name share. Case stays: it tells Apple from apple."""
    return " ".join(plain_form(name).replace("_", " ").split()).removeprefix("the ").removeprefix("The ")


@dataclass
class KnowledgeBase:
    types: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of every entity of that name
    definitions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "KnowledgeBase":
        known = cls()
        for path in paths:
            files = data_files(path)
            if not files:
                raise NfetcError(f"The knowledge base {path} is an empty folder.")
            for file in files:
                known._read_file(file)
        return known

    def _read_file(self, path: Path) -> None:
        defined: dict[str, set[str]] = {}
        useful = False
        for place, row in _rows(path):
            with located(path, place):
                name, types, aliases, sentence, description = _values(row)
                definition = sentence or (description and f"It is a {description}.")
                for key in filter(None, map(name_key, [name, *_as_list(aliases, "|")]) if name else ()):
                    if labels := clean_labels(_as_list(types, _LIST_SEPARATOR)):
                        self.types[key] = tuple(dict.fromkeys(self.types.get(key, ()) + labels))
                    if definition:
                        defined.setdefault(key, set()).add(definition[:_OPENING_CHARACTERS])
                    useful |= bool(labels or definition)
        if not useful:
            raise NfetcError(f"{path} holds no name with a type or a definition.")
        # Candidate sets allow for namesakes, but a definition would be the wrong one's.
        self.definitions = {key: found.pop() for key, found in defined.items() if len(found) == 1} | self.definitions


def _values(row: dict[str, Any]) -> list[Any]:
    cells = {key.strip().lower(): value for key, value in row.items()}
    present = [next((name for name in names if name in cells), None) for names in _FIELDS.values()]
    if present[0] is None or not any((present[1], *present[3:])):
        raise ValueError(f"expected a 'name' with 'types' or a 'definition', but the fields are {list(row)}.")
    return [name and cells[name] for name in present]


def _as_list(value: Any, separator: str | re.Pattern[str]) -> Any:
    if isinstance(value, str):
        parts = value.split(separator) if isinstance(separator, str) else separator.split(value)
        return [part.strip(" []'\"") for part in parts]
    return value or []


def _rows(path: Path) -> Rows:
    lines = ((number, line) for number, line in numbered_lines(path) if line.strip(" \t,;"))
    for number, first in lines:
        lines_from_first = chain([(number, first)], lines)
        yield from (_json_rows if first.lstrip()[0] in "{[" else _table_rows)(path, lines_from_first)


def _json_rows(path: Path, lines: Lines) -> Rows:
    """JSON Lines, one array of records, or one object that holds records by their ids."""
    numbered = list(lines)
    if all(line.strip().startswith("{") and line.rstrip().endswith("}") for _, line in numbered[:2]):
        sources = numbered
    else:
        sources = [(numbered[0][0], "\n".join(line for _, line in numbered))]
    for number, source in sources:
        with located(path, number):
            value = orjson.loads(source)
        if isinstance(value, dict) and not all(isinstance(item, dict) for item in value.values()):
            yield number, value
        else:
            records = value.values() if isinstance(value, dict) else value
            yield from ((f"record {count}", record) for count, record in enumerate(records, 1))


def _table_rows(path: Path, lines: Lines) -> Rows:
    number, header = next(lines)
    delimiter = max("\t,;|", key=header.count)

    def texts() -> Iterator[str]:
        nonlocal number
        yield header
        for number, line in lines:  # noqa: B007  # so that a row knows its line
            yield line + "\n"

    reader = csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=delimiter != "\t")
    try:
        names = next(reader)
        for cells in reader:
            if any(cells[len(names) :]):
                raise csv.Error(f"the row has more fields than the header. Quote a cell that holds '{delimiter}'")
            yield number, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise NfetcError(f"{path}:{number}: {error}.") from error
