"""From a source's labels to the model's candidates, counting what is dropped."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nfetc_core.compiled import Array
from nfetc_core.datasets.type_files import TypeMap, mapped
from nfetc_core.hierarchy import ANY_DESCENDANT, Hierarchy, path_to, terminals

NO_TYPE, NO_MENTION = 0, -1


@dataclass
class LabelSets:
    """Each distinct set of candidates is stored once, and a mention holds its number."""

    hierarchy: Hierarchy
    rename: Mapping[str, str]
    single_path_only: bool = False
    dropped: Counter[str] = field(default_factory=Counter)
    numbers: dict[tuple[int, ...], int] = field(default_factory=lambda: {(): NO_TYPE})
    sets: list[list[int]] = field(default_factory=lambda: [[]])

    def resolve(self, labels: tuple[str, ...], type_map: TypeMap) -> tuple[int, list[str]]:
        """A set's number, and the labels in it that the model lacks."""
        names = mapped(labels, type_map)
        if labels and not names:
            return NO_MENTION, []
        kept, unknown = [], []
        for name in names:
            stem = name.removesuffix(ANY_DESCENDANT)
            # A label outside the list is dropped, but what it implies still holds.
            known = [new for old in path_to(stem) if (new := self.rename.get(old, old)) in self.hierarchy.index]
            if self.rename.get(stem, stem) not in known:
                unknown.append(name)
            kept += [known[-1] + name[len(stem) :]] if known else []
        columns = tuple(self._column(name) for name in terminals(kept))
        if self.single_path_only and len(columns) > 1:
            columns = ()
        if self.numbers.setdefault(columns, len(self.sets)) == len(self.sets):
            self.sets.append(list(columns))
        return self.numbers[columns], unknown

    def _column(self, name: str) -> int:
        stem = name.removesuffix(ANY_DESCENDANT)
        return self.hierarchy.index[stem] + len(self.hierarchy) * (stem != name)

    def candidates(self, numbers: Array) -> Array:
        """(mentions,) -> (mentions, 2 * types): terminal types, then subtrees."""
        matrix = np.zeros((len(numbers), 2 * len(self.hierarchy)), np.float32)
        for row, number in enumerate(numbers.tolist()):
            matrix[row, self.sets[number]] = 1
        return matrix
