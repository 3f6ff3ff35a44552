import json
import subprocess
import sys

import pytest

from nfetc_core import Typer
from nfetc_core.datasets import read_examples
from nfetc_core.errors import NfetcError
from nfetc_core.evaluation import evaluate
from nfetc_core.records import Example, Mention
from tests.command_line import nfetc, nfetc_json

TOKENS = ["President", "Barack", "Obama", "flew", "to", "Berlin", "."]


def scores(typer, person, place="/location/gpe"):
    return evaluate(typer, [Example(TOKENS, [Mention(1, 3, (person,)), Mention(5, 6, (place,))], True)]).scores


def test_a_gold_type_that_the_model_lacks_counts_as_missed(starter):
    found = scores(starter, "/person/astronaut")
    assert (found["strict"], found["micro_f1"], found["span_f1"], found["detection_f1"]) == (50, 75, 50, 100)


def test_a_coarse_gold_label_accepts_any_descendant(starter):
    assert scores(starter, "/person/*")["strict"] == 100


def test_data_in_other_types_is_refused(starter):
    with pytest.raises(NfetcError, match="are not the model's"):
        scores(starter, "/PER", "/LOC")


def test_the_starter_keeps_its_scores_on_few_nerd_and_int8_costs_little(shared_data):
    test = shared_data / "fewnerd" / "test.jsonl.gz"
    fast, plain = (
        nfetc_json("evaluate", test),
        evaluate(Typer.load(device="cpu", fast=False), read_examples(test)).scores,
    )
    assert fast["strict"] >= 70 and fast["span_f1"] >= 60 and fast["calibration_error"] <= 0.03
    assert plain["span_f1"] - fast["span_f1"] <= 0.3 and plain["micro_f1"] - fast["micro_f1"] <= 0.3


def test_the_starter_keeps_its_score_on_gold_news(shared_data, tmp_path):
    gold, found = shared_data / "news" / "worldwide_gold.jsonl.gz", tmp_path / "mentions.jsonl"
    found.write_text(nfetc("type", gold, "--format", "jsonl").stdout)
    news = json.loads(
        subprocess.check_output([sys.executable, shared_data.parent / "tools" / "score_news.py", gold, found])
    )
    assert news["f1"] >= 84 and news["nationalities_as_places"] <= 10
