"""Which of the training names go into the bundle's memory."""

from pathlib import Path

import numpy as np

from nfetc_core.bundle import Manifest
from nfetc_core.datasets.kinds import PRONOUNS
from nfetc_core.inference.engine import NAMED
from nfetc_core.name_memory import NameMemory, name_keys
from nfetc_core.text import split_sentences, tokenize
from nfetc_core.training.data import TrainingData
from nfetc_core.training.recipe import Recipe


def remember_names(recipe: Recipe, data: TrainingData, parent: tuple[Path, Manifest] | None) -> NameMemory | None:
    """Names with one sure type, from the sources that teach memory, and what a parent of the same types remembers."""
    corpus, index = data.corpus, data.labels.hierarchy.index
    names = corpus.mentions[corpus.mentions["kind"] == NAMED]
    keys = name_keys(corpus.sentences, names["first"], names["end"])
    sure_type = np.array([some[0] if len(some) == 1 and some[0] < len(index) else -1 for some in data.labels.sets])
    types = sure_type[names["labels"]]
    teaches = np.array(["memory" in source.teaches for source in recipe.train])
    # "It" and "Her" are films, but a given span with that text seldom is.
    pronouns = split_sentences(tokenize(sorted(PRONOUNS)))
    is_pronoun = np.isin(keys, name_keys(pronouns, pronouns.offsets[:-1], pronouns.offsets[1:]))
    chosen = teaches[corpus.source[corpus.sentences.containing(names["first"])]] & (types >= 0) & ~is_pronoun
    memory = NameMemory.from_sightings(keys[chosen], types[chosen])
    if (
        parent
        and set(parent[1].types) <= index.keys()
        and (older := NameMemory.load(parent[0], among=parent[1].checksums))
    ):
        # An old entry must not undo a correction.
        memory = memory.extended(older, new_types=[index[name] for name in parent[1].types], outdated=keys)
    return memory if len(memory.keys) else None
