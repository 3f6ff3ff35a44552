"""Lists of types, and maps from one set of types to another."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from nfetc_core.datasets.files import numbered_lines
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import terminals
from nfetc_core.records import Example

TypeMap = Mapping[str, tuple[str, ...]]
_PATH = re.compile(r"(/[^/\s,;]+)+")


def read_entries(path: Path) -> Iterator[tuple[int, str]]:
    """Lines that are neither blank nor comments."""
    stripped = ((number, line.strip()) for number, line in numbered_lines(path))
    return ((number, line) for number, line in stripped if line and not line.startswith("#"))


def read_types(path: Path, *, paths_only: bool = True) -> list[str]:
    types = []
    for number, line in read_entries(path):
        types.append(line.rstrip("/"))
        if paths_only and not _PATH.fullmatch(types[-1]):
            raise NfetcError(f"{path}:{number}: expected one type a line, such as /person/actor, not {line!r}.")
    if not types:
        raise NfetcError(f"{path} lists no types.")
    return list(dict.fromkeys(types))


def read_type_map(path: Path) -> dict[str, tuple[str, ...]]:
    """Each line holds an old type and its new types. A "-" in their place says that it is no mention at all."""
    mapping: dict[str, tuple[str, ...]] = {}
    for number, line in read_entries(path):
        cells = [cell.strip(' "') for cell in re.split(r"[\t,;]|\s+(?=/|-$)", line)]
        old, *new = [cell for cell in cells if cell] or [""]
        if old and not new:
            raise NfetcError(f"{path}:{number}: expected an old type, a tab, and its new types, not {line!r}.")
        targets = tuple(name for name in new if name != "-")
        if len({name.startswith("/") for name in targets}) > 1:
            raise NfetcError(f"{path}:{number}: the new types {list(targets)} mix paths with other words.")
        if old and mapping.setdefault(old, targets) != targets:
            raise NfetcError(f"{path}:{number}: {old} already has another meaning, earlier in the file.")
    if not mapping:
        raise NfetcError(f"{path} maps no types.")
    return mapping


def mapped(labels: Iterable[str], type_map: TypeMap) -> list[str]:
    """Each path's terminal in the new names. A type that the map omits keeps its own."""
    return [new for label in terminals(labels) for new in type_map.get(label, (label,))]


def translate(example: Example, type_map: TypeMap) -> Example:
    """The example in the new names, less the mentions that are left with no type."""
    mentions = (replace(mention, labels=tuple(mapped(mention.labels, type_map))) for mention in example.mentions)
    return replace(example, mentions=[mention for mention in mentions if mention.labels])
