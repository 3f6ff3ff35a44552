"""From logits to each mention's types and scores."""

import numpy as np
import pyarrow as pa

from nfetc_core.bundle import Manifest
from nfetc_core.compiled import Array, kernel, offsets_of
from nfetc_core.hierarchy import Hierarchy, path_to


@kernel
def _softmax(values: Array, parents: Array, beta: float) -> None:
    """In place, with the paper's hierarchical normalisation. Parents come before their children."""
    inherited = np.zeros(values.shape[1], np.float32)
    for row in values:
        peak = row.max()
        for node, parent in enumerate(parents):
            row[node] = np.exp(row[node] - peak)
            inherited[node] = inherited[parent] + row[parent] if parent >= 0 else 0
        total = np.float32(0)
        for node in range(len(row)):
            row[node] += beta * inherited[node]
            total += row[node]
        for node in range(len(row)):
            row[node] /= total


@kernel
def _best_paths(probabilities: Array, parents: Array, min_score: float, chosen: Array, scores: Array) -> None:
    """Fill each row of `chosen` and `scores` from its end, so that a path reads from its root."""
    subtree = np.empty(len(parents), np.float32)
    for mention, row in enumerate(probabilities):
        subtree[:] = 0
        for node in range(len(parents) - 1, -1, -1):
            subtree[node] += row[node]
            if parents[node] >= 0:
                subtree[parents[node]] += subtree[node]
        node = int(row.argmax())
        while subtree[node] < min_score and parents[node] >= 0:
            node = parents[node]
        if subtree[node] < min_score:  # Even its root is doubtful, so take the likeliest root.
            node = int(subtree.argmax())
        for column in range(chosen.shape[1] - 1, -1, -1):
            if node >= 0:
                chosen[mention, column], scores[mention, column] = node, min(subtree[node], 1.0)
                node = parents[node]


class Decoder:
    def __init__(self, manifest: Manifest, *, min_score: float | None) -> None:
        self.parents = Hierarchy(manifest.types).parents
        self.names = pa.array(manifest.types, pa.string())
        self.depth = max(len(path_to(name)) for name in manifest.types)
        self.multilabel, self.beta = manifest.model.multilabel, manifest.thresholds.beta
        self.min_score = manifest.thresholds.min_score if min_score is None else min_score
        self.memory_weight = manifest.thresholds.memory_weight
        self.persons = np.flatnonzero(
            [path_to(name)[0].lower() in ("/person", "/per", "person") for name in manifest.types]
        )

    def probabilities(self, logits: Array) -> Array:
        """May overwrite `logits`."""
        if self.multilabel:
            return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
        _softmax(logits, self.parents, self.beta)
        return logits

    def person_scores(self, probabilities: Array) -> Array:
        return np.asarray(probabilities[:, self.persons].sum(axis=1))

    def columns(self, probabilities: Array) -> dict[str, pa.Array]:
        """The columns type, types and scores."""
        counts, types, scores = self._sets(probabilities) if self.multilabel else self._paths(probabilities)
        offsets = offsets_of(counts).astype(np.int32)
        return {
            "type": self.names.take(types[offsets[1:] - 1]),
            "types": pa.ListArray.from_arrays(offsets, self.names.take(types)),
            "scores": pa.ListArray.from_arrays(offsets, pa.array(scores)),
        }

    def _paths(self, probabilities: Array) -> tuple[Array, Array, Array]:
        chosen = np.full((len(probabilities), self.depth), -1, np.int32)
        scores = np.empty(chosen.shape, np.float32)
        _best_paths(probabilities, self.parents, self.min_score, chosen, scores)
        return (chosen >= 0).sum(axis=1), chosen[chosen >= 0], scores[chosen >= 0]

    def _sets(self, probabilities: Array) -> tuple[Array, Array, Array]:
        """The types that reach the threshold, or else the best one. The best comes last, like a path's terminal."""
        floor = np.minimum(probabilities.max(axis=1, keepdims=True), self.min_score)
        mentions, types = np.nonzero(probabilities >= floor)
        scores = probabilities[mentions, types]
        order = np.lexsort((scores, mentions))
        return np.bincount(mentions, minlength=len(probabilities)), types[order], scores[order]
