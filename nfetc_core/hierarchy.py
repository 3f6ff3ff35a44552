"""Types and the tree that they form. A path such as /person/actor has ancestors; a bare noun has none."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from nfetc_core.compiled import Array

ANY_DESCENDANT = "/*"


def path_to(name: str) -> list[str]:
    """/person/actor -> [/person, /person/actor]."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(2, len(parts) + 1)] if name.startswith("/") else [name]


def with_ancestors(labels: Iterable[str]) -> frozenset[str]:
    return frozenset(name for label in labels for name in path_to(label.removesuffix(ANY_DESCENDANT)))


def terminals(labels: Iterable[str]) -> list[str]:
    """The labels that no other label refines: one for each path."""
    distinct = set(labels)
    return sorted(distinct - {ancestor for label in distinct for ancestor in path_to(label)[:-1]})


class Hierarchy:
    def __init__(self, types: Iterable[str]) -> None:
        """Keeps the order given, and puts each ancestor before its first descendant."""
        self.types = tuple(dict.fromkeys(name for label in types for name in path_to(label)))
        self.index = {name: position for position, name in enumerate(self.types)}

    def __len__(self) -> int:
        return len(self.types)

    @cached_property
    def parents(self) -> Array:
        """Each type's parent, or -1."""
        paths = map(path_to, self.types)
        return np.array([self.index[path[-2]] if len(path) > 1 else -1 for path in paths], np.int32)

    @cached_property
    def ancestors(self) -> Array:
        """(types, types): 1 where the column is a proper ancestor of the row."""
        matrix = np.zeros((len(self), len(self)), np.float32)
        for row, name in enumerate(self.types):
            matrix[row, [self.index[ancestor] for ancestor in path_to(name)[:-1]]] = 1
        return matrix
