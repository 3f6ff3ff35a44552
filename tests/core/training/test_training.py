import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import nfetc_conf
from nfetc_core import Typer
from nfetc_core.datasets import read_examples
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import Hierarchy
from nfetc_core.models.tags import BEGIN, END, OUTSIDE, SINGLE
from nfetc_core.records import Example, Mention
from nfetc_core.training import Trainer, train_bundle
from nfetc_core.training.batching import Batcher
from nfetc_core.training.corpus import Corpus
from nfetc_core.training.data import split_mentions
from nfetc_core.training.labels import NO_TYPE, LabelSets
from nfetc_core.training.recipe import load_recipe
from nfetc_core.training.tagging import ANY_TAG, allowed_tags
from nfetc_core.training.vectors import VectorSettings, load_lexicon

EXAMPLES = list(read_examples(nfetc_conf.RECIPES / "tiny" / "train.jsonl"))


def corpus_of(examples):
    return Corpus.build([(examples, lambda example, mention: 1)])


def trainer(folder, *overrides):
    return Trainer(load_recipe("tiny", ["training.epochs=3", *overrides]), data=folder, device="cpu")


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    unbroken, broken, resumed = (trainer(tmp_path) for _ in range(3))
    assert [epoch.number for epoch in unbroken.fit()] == [1, 2, 3]
    next(broken.fit(checkpoint=tmp_path / "last.pt"))
    assert [epoch.number for epoch in resumed.fit(checkpoint=tmp_path / "last.pt")] == [2, 3]
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_training_stops_when_dev_stops_improving(tmp_path):
    stuck = trainer(tmp_path, "training.learning_rate=1e-12", "training.epochs=9", "training.patience=2")
    assert len(list(stuck.fit())) == 3


NO_NAME = 1 << OUTSIDE
ANY_START, ANY_END = (NO_NAME | 1 << SINGLE | 1 << edge for edge in (BEGIN, END))


@pytest.mark.parametrize(("exhaustive", "expected"), [(True, [NO_NAME] * 3), (False, [ANY_START, ANY_TAG, ANY_END])])
def test_an_unlabelled_name_is_a_non_name_only_in_an_exhaustive_sentence(exhaustive, expected):
    example = Example(["Ann", "joined", "Bank", "of", "Kent"], [Mention(0, 1, ("/person",))], exhaustive)
    tags = allowed_tags(corpus_of([example]), teaches_names=np.array([True]))
    assert tags.tolist() == [1 << SINGLE, NO_NAME, *expected]


def test_capitals_that_are_often_seen_and_never_labelled_are_no_name():
    titled = Example(["then", "Prime", "Minister", "Ann", "spoke"], [Mention(3, 4, ("/person",))])
    opening = Example(["Doctors", "said", "doctors", "help", "Kent"], [])
    tags = allowed_tags(corpus_of([opening] + [titled] * 4), teaches_names=np.array([True]))
    assert tags[:5].tolist() == [NO_NAME] * 4 + [NO_NAME | 1 << SINGLE]
    assert tags[5:].tolist() == [NO_NAME, NO_NAME, NO_NAME, 1 << SINGLE, NO_NAME] * 4


@given(st.integers(10, 400), st.integers(0, 5), st.booleans())
def test_an_epoch_shows_each_sentence_once_with_its_own_mentions(batch_tokens, epoch, take_turns):
    overrides = [
        f"training.batch_tokens={batch_tokens}",
        "training.recase=0.5",
        f"training.take_turns={json.dumps(take_turns)}",
    ]
    corpus = corpus_of(EXAMPLES)
    batcher = Batcher(corpus, load_recipe("tiny", overrides), has_detector=True)

    def names(sentences, mentions):
        words = sentences.words.take(sentences.word_ids).to_pylist()
        return [" ".join(words[m["first"] : m["end"]]).lower() for m in mentions]

    lessons = [batcher.lesson(chosen, np.random.default_rng(epoch)) for chosen in batcher.plan(epoch)]
    seen = [name for lesson in lessons for name in names(lesson.sentences, lesson.mentions)]
    assert sorted(seen) == sorted(names(corpus.sentences, corpus.mentions))


def test_filtered_training_keeps_only_single_paths():
    labels = LabelSets(Hierarchy(["/person/actor", "/person/author"]), {}, single_path_only=True)
    assert labels.resolve(("/person", "/person/actor"), {})[0] != NO_TYPE
    assert labels.resolve(("/person/actor", "/person/author"), {})[0] == NO_TYPE


def test_the_papers_split_takes_a_tenth_of_the_mentions():
    dev, test = ([m for example in part for m in example.mentions] for part in split_mentions(EXAMPLES, 0.1))
    total = sum(len(example.mentions) for example in EXAMPLES)
    assert (len(dev), len(test)) == (round(total / 10), total - round(total / 10))


def test_own_types_are_renamed_and_labels_outside_them_counted(tmp_path):
    (tmp_path / "types.txt").write_text("/person\n/location\n/organization\n")
    (tmp_path / "rename.tsv").write_text("/organization\t/person/group\n")
    own = trainer(tmp_path, "types=types.txt", "rename=rename.tsv")
    assert own.manifest.types == ("/person", "/location", "/person/group")
    assert own.manifest.score_as == {"/person/group": "/organization"}
    places = sum("/location/gpe" in mention.labels for example in EXAMPLES for mention in example.mentions)
    assert own.data.labels.dropped["/location/gpe"] == places > 0


def test_a_model_continues_from_another_in_its_types(tmp_path, starter):
    overrides = ["train=packaged:tiny/train.jsonl", "dev=packaged:tiny/dev.jsonl", "training.epochs=1"]
    continued = Typer.load(train_bundle("retrain", out=tmp_path / "bundle", overrides=overrides))
    assert continued.types == starter.types
    assert dict(continued.manifest.thresholds) == pytest.approx(dict(starter.manifest.thresholds), abs=0.05)
    assert continued.type_texts(["Boeing hired Tony Blair."])["text"].to_pylist() == ["Boeing", "Tony Blair"]


def test_vectors_are_read_from_a_glove_file(tmp_path):
    (tmp_path / "glove.txt").write_text("the 1 2\n. . . 9 9\nParis 3 4\n")
    lexicon = load_lexicon(VectorSettings(source="glove.txt"), data=tmp_path)
    assert lexicon.words.to_pylist() == ["the", "Paris"] and lexicon.vectors(lexicon.rows).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("path", sorted(nfetc_conf.RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_packaged_recipe_is_valid_and_trains_on_no_test_file(path):
    recipe = load_recipe(path.stem)
    assert recipe.name == path.stem and not any("test" in source.path for source in recipe.train)


def test_a_misspelt_setting_gets_a_suggestion():
    with pytest.raises(NfetcError, match="unknown setting 'batch_token'. Did you mean 'batch_tokens'"):  # noqa: RUF043
        load_recipe("tiny", ["training.batch_token=9"])


def test_caution_makes_the_detector_find_fewer_names(tiny_bundle, tmp_path):
    overrides = [f"start_from={tiny_bundle}", "training.epochs=1", "training.name_caution=50"]
    cautious, texts = train_bundle("tiny", out=tmp_path / "b", overrides=overrides), [" ".join(EXAMPLES[0].tokens)]
    assert len(Typer.load(cautious).type_texts(texts)) == 0 < len(Typer.load(tiny_bundle).type_texts(texts))
