"""Reads what a recipe names: its types, its training corpus, and its dev and test examples."""

import hashlib
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from nfetc_core.bundle import Provenance, checksum
from nfetc_core.datasets import data_files, read_examples
from nfetc_core.datasets.type_files import TypeMap, mapped, read_entries, read_type_map, read_types, translate
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import Hierarchy, with_ancestors
from nfetc_core.records import Example, Mention
from nfetc_core.training.corpus import Corpus, Labeller
from nfetc_core.training.labels import NO_MENTION, NO_TYPE, LabelSets
from nfetc_core.training.noun_types import extend_noun_map
from nfetc_core.training.recipe import Recipe, Source, data_path

_SPLIT_SEED = 0  # The split stays the same whatever the run's seed.
_MOST_HELD_OUT = 2000
_HIDDEN = "thing"


@dataclass(frozen=True)
class TrainingData:
    corpus: Corpus
    labels: LabelSets
    dev: dict[str, list[Example]]
    test: dict[str, list[Example]]
    sources: tuple[Provenance, ...]
    fingerprints: dict[str, str]

    def scored_sets(self) -> dict[str, list[Example]]:
        sets = (("dev", self.dev), ("test", self.test))
        return {f"{role} {name.split('/')[-1]}": examples for role, some in sets for name, examples in some.items()}

    @classmethod
    def read(cls, recipe: Recipe, data: Path, *, inherited_types: tuple[str, ...], multilabel: bool) -> "TrainingData":
        if not recipe.train:
            raise NfetcError(f"The recipe {recipe.name} has no training data. Name a file with --add-train.")
        names = [*(source.path for source in recipe.train), *recipe.dev, *recipe.test]
        fingerprints = {name: _fingerprint(data_path(name, data)) for name in names}
        dev, test = (
            {name: list(read_examples(data_path(name, data))) for name in some} for some in (recipe.dev, recipe.test)
        )
        held_out: list[Example] = []
        if test and not dev:
            parts = {name: split_mentions(examples, recipe.dev_share) for name, examples in test.items()}
            dev, test = ({name: part[side] for name, part in parts.items()} for side in (0, 1))

        rename = _read_renaming(data_path(recipe.rename, data)) if recipe.rename else {}
        if recipe.types:
            types = read_types(data_path(recipe.types, data), paths_only=not multilabel)
        else:
            types = list(inherited_types) or _types_in(recipe, data)
        hierarchy = Hierarchy([*(rename.get(name, name) for name in types), *recipe.extra_types])
        labels = LabelSets(hierarchy, rename, single_path_only=recipe.training.mentions == "filtered")
        corpus = Corpus.build(
            (
                _examples(source, data, held_out, 0 if dev else recipe.dev_share),
                _labeller(source, recipe, data, labels),
            )
            for source in recipe.train
        )
        if not (corpus.mentions["labels"] != NO_TYPE).any():
            raise NfetcError(
                f"No training label is one of the model's types, such as {hierarchy.types[0]}. "
                f"The data has {', '.join(list(labels.dropped)[:3]) or 'none'}. Set `types`, or a source's `map`."
            )
        if not dev and not held_out:
            raise NfetcError("There are too few training sentences to hold some out. Name a file with --dev.")
        counts = np.bincount(corpus.source, np.diff(corpus.mention_offsets), len(recipe.train))
        sources = tuple(
            Provenance(
                name=source.name or Path(source.path).name,
                licence=source.licence,
                sha256=fingerprints[source.path],
                mentions=int(count),
            )
            for source, count in zip(recipe.train, counts, strict=True)
        )
        return cls(corpus, labels, dev or {"held-out": held_out}, test, sources, fingerprints)


def split_mentions(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The paper's protocol: a random share of the mentions, and the rest."""
    places = [(index, mention) for index, example in enumerate(examples) for mention in example.mentions]
    drawn = set(random.Random(_SPLIT_SEED).sample(places, max(round(share * len(places)), 1)))

    def part(inside: bool) -> list[Example]:
        kept = (
            [m for m in example.mentions if ((index, m) in drawn) == inside] for index, example in enumerate(examples)
        )
        return [Example(example.tokens, mentions) for example, mentions in zip(examples, kept, strict=True) if mentions]

    return part(True), part(False)


def _fingerprint(path: Path) -> str:
    if not path.exists():
        raise NfetcError(f"{path}: no such file. --data names the folder where a recipe's paths start.")
    digests = [checksum(file) for file in data_files(path)]
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _read_renaming(path: Path) -> dict[str, str]:
    mapping = read_type_map(path)
    for old, new in mapping.items():
        if len(new) != 1 or list(mapping.values()).count(new) > 1:
            raise NfetcError(f"{path}: a renaming is one-to-one, but {old} has no new name of its own.")
    return {old: new for old, (new,) in mapping.items()}


def _type_map(source: Source, data: Path) -> TypeMap:
    return read_type_map(data_path(source.map, data)) if source.map else {}


def _types_in(recipe: Recipe, data: Path) -> list[str]:
    found: set[str] = set()
    for source in recipe.train:
        type_map, examples = _type_map(source, data), read_examples(data_path(source.path, data))
        for labels in {mention.labels for example in examples for mention in example.mentions}:
            found |= with_ancestors(mapped(labels, type_map))
    if not found:
        raise NfetcError("The training data has no labelled mentions.")
    return sorted(found)


def _examples(source: Source, data: Path, held_out: list[Example], share: float) -> Iterator[Example]:
    """A source's examples, less the share that goes to `held_out`, spread evenly over the file."""
    type_map, credit, start = _type_map(source, data), 0.0, len(held_out)
    chance = random.Random(_SPLIT_SEED).random
    for example in read_examples(data_path(source.path, data)):
        if source.only and example.source != source.only:
            continue
        if source.exhaustive is not None:
            example = replace(example, exhaustive=source.exhaustive)
        if source.hide_heads and chance() < source.hide_heads:
            heads = {mention.head for mention in example.mentions}
            example = replace(
                example, tokens=[_HIDDEN if at in heads else token for at, token in enumerate(example.tokens)]
            )
        credit += share * bool(example.mentions)
        if credit < 0.999 or len(held_out) - start >= _MOST_HELD_OUT:
            yield example
            continue
        credit -= 1
        held_out.append(translate(example, type_map))


def _labeller(source: Source, recipe: Recipe, data: Path, labels: LabelSets) -> Labeller:
    type_map = _type_map(source, data)
    if source.hypernyms:
        type_map = extend_noun_map(type_map, labels.hierarchy, read_examples(data_path(source.hypernyms, data)))
    relabellings = [
        (rule, {word.lower() for _, word in read_entries(data_path(rule.words, data))}) for rule in recipe.relabel
    ]
    by_head = read_type_map(data_path(source.head_words, data)) if source.head_words else {}
    resolve = cache(lambda names: labels.resolve(names, type_map))

    def label(example: Example, mention: Mention) -> int:
        names = mention.labels
        if by_head and mention.kind == "nominal" and mention.head is not None:
            head, open_ended = (
                example.tokens[mention.head].lower(),
                tuple(name[:-2] for name in mapped(names, type_map) if name.endswith("/*")),
            )
            finer = by_head.get(head) or by_head.get(head.removesuffix("s"), ())
            names = tuple(name for name in finer if name.startswith(open_ended)) or names
        for rule, words in relabellings:
            text = " ".join(example.tokens[mention.start : mention.end]).lower()
            if text in words and not set(mapped(names, type_map)).isdisjoint(rule.labelled):
                names = (rule.to,)
        number, unknown = resolve(names)
        if "types" not in source.teaches and number != NO_MENTION:
            return NO_TYPE
        labels.dropped.update(unknown)
        return int(number)

    return label
