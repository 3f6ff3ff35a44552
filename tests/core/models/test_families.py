"""Every family trains, is saved, and serves through the same Typer."""

import json

import numpy as np
import pytest
import torch

from nfetc_conf import RECIPES
from nfetc_core import Typer
from nfetc_core.datasets import read_examples
from nfetc_core.errors import NfetcError
from nfetc_core.evaluation import as_text, evaluate
from nfetc_core.training import train_bundle

FAMILIES = {
    "production": '{architecture="production", state_width=32, word_width=32, phrase_width=8}',
    "transformer": '{architecture="production", encoder=%s}',
    "hinted transformer": '{architecture="production", encoder=%s, encoder_hints=true, encoder_dropout=0.0}',
    "paper": '{architecture="paper", state_width=16, position_width=4}',
    "choi": '{architecture="choi", state_width=16, granularities=[2, 3]}',
    "attentive": '{architecture="attentive", state_width=16}',
    "type-names": '{architecture="type-names", encoder=%s}',
    "guessing type-names": '{architecture="type-names", encoder=%s, guesses_words=true}',
}
TRAINING = list(read_examples(RECIPES / "tiny" / "train.jsonl"))


@pytest.fixture(scope="module")
def small_encoder(tmp_path_factory):
    """A real BERT in the hub's layout, with random weights."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    words = sorted({token.lower() for example in TRAINING for token in example.tokens})
    vocabulary = {word: at for at, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertForMaskedLM(BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory, small_encoder):
    bundles = {}

    def train(family):
        if family not in bundles:
            model = FAMILIES[family].replace("%s", json.dumps(str(small_encoder)))
            overrides = [
                f"model={model}",
                "training.epochs=8",
                "training.multitask=false",
                "dev=packaged:tiny/train.jsonl",
            ]
            bundles[family] = train_bundle("tiny", out=tmp_path_factory.mktemp(family) / "bundle", overrides=overrides)
        return bundles[family]

    return train


@pytest.mark.parametrize("family", FAMILIES)
def test_the_model_learns_its_training_data(trained, family):
    assert evaluate(Typer.load(trained(family), "cpu"), TRAINING).scores["macro_f1"] > 75


@pytest.mark.parametrize("family", FAMILIES)
def test_a_mentions_scores_do_not_depend_on_its_batch(trained, family):
    typer, (texts, spans) = Typer.load(trained(family), "cpu", fast=False), as_text(TRAINING[:12])
    alone = [typer.probabilities([text], [[span]]) for text, some in zip(texts, spans, strict=True) for span in some]
    np.testing.assert_allclose(typer.probabilities(texts, spans), np.concatenate(alone), atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("family", FAMILIES)
def test_half_precision_on_cuda_gives_the_plain_models_scores(trained, family):
    cuda, plain = (Typer.load(trained(family), device, fast=False) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(
        cuda.probabilities(*as_text(TRAINING)), plain.probabilities(*as_text(TRAINING)), atol=0.03
    )


def test_a_model_with_no_detector_borrows_the_starters(trained, starter):
    text = ["Angela Merkel flew to Paris."]
    found = Typer.load(trained("paper"), "cpu").type_texts(text)
    assert found["text"].to_pylist() == starter.type_texts(text)["text"].to_pylist() == ["Angela Merkel", "Paris"]


def test_an_ultra_fine_model_is_scored_by_granularity_and_kind(trained):
    scores = evaluate(Typer.load(trained("choi"), "cpu"), TRAINING).scores
    assert scores["named_f1"] == scores["macro_f1"] and 0 < scores["mrr"] < 100
    assert {"general_f1", "fine_recall", "ultra_fine_precision"} <= set(scores)


def test_only_a_type_names_model_takes_types_of_the_users_own(trained):
    typer = Typer.load(trained("type-names"), "cpu", types=["goal keeper", "harbour"])
    found = typer.type_spans(["The striker scored."], [[(0, 11)]])["types"].to_pylist()[0]
    assert found and set(found) <= {"goal keeper", "harbour"}
    with pytest.raises(NfetcError, match="fixed types"):
        Typer.load(trained("choi"), types=["harbour"])
