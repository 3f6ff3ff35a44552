import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core import Typer
from nfetc_core.name_memory import NameMemory, name_keys
from nfetc_core.text import split_sentences, tokenize
from nfetc_core.training import train_bundle

TEXT, SPAN = "They spoke of Quorl Vantz.", (14, 25)
FROZEN = ["training.learning_rate=1e-12", "training.epochs=1", "training.calibrate=false"]


def test_a_key_ignores_letter_case_but_not_order_or_spacing():
    names = split_sentences(tokenize(["New York", "NEW york", "York New", "NewYork", "New"]))
    keys = name_keys(names, names.offsets[:-1], names.offsets[1:])
    assert keys[0] == keys[1] and len(set(keys)) == 4


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1), st.lists(st.integers(0, 7)))
def test_each_name_gets_bounded_evidence_for_just_the_types_that_it_had(sightings, asked):
    memory, seen = NameMemory.from_sightings(*np.array(sightings).T), Counter(sightings)
    logits = np.zeros((len(asked), 4), np.float32)
    memory.add_evidence(logits, np.arange(len(asked)), np.array(asked, np.uint32), weight=1)
    assert (logits > 0).tolist() == [[seen[key, column] > 0 for column in range(4)] for key in asked]
    assert (logits < 3.5).all()


def retrained(parent, folder, label, teaches):
    """With frozen weights, so that only the memory changes."""
    folder.mkdir()
    mention = {"start": 3, "end": 5, "labels": [label]}
    (folder / "a.jsonl").write_text(
        json.dumps({"tokens": ["They", "spoke", "of", "Quorl", "Vantz", "."], "mentions": [mention]})
    )
    source = f'train={{path="a.jsonl", teaches={json.dumps(teaches)}}}'
    overrides = [f"start_from={parent}", source, "dev=a.jsonl", *FROZEN]
    return train_bundle("retrain", out=folder / "bundle", data=folder, overrides=overrides)


def chance(model, label):
    typer = Typer.load(model, "cpu")
    return typer.probabilities([TEXT], [[SPAN]])[0, typer.types.index(label)]


def test_a_memory_is_saved_is_inherited_and_gives_way_to_a_correction(tiny_bundle, tmp_path):
    label = "/location/gpe"
    remembers = retrained(tiny_bundle, tmp_path / "one", label, ["types", "memory"])
    assert chance(remembers, label) > chance(tiny_bundle, label) + 1e-6
    overrides = [f"start_from={remembers}", "train=packaged:tiny/train.jsonl", *FROZEN]
    inherits = train_bundle("retrain", out=tmp_path / "two", overrides=overrides)
    assert chance(inherits, label) == pytest.approx(chance(remembers, label))
    corrected = retrained(remembers, tmp_path / "three", "/person", ["types"])
    assert chance(corrected, label) == pytest.approx(chance(tiny_bundle, label))
