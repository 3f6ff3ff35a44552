from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nfetc_jobs.gate.bootstrap import gain_interval
from nfetc_jobs.gate.checks import run_checks
from nfetc_jobs.gate.policy import Policy
from nfetc_jobs.gate.scorecard import Scorecard

SIZES = {"/person": 400, "/art": 40, "/event": 5}


def card(person, art=40, event=5, *, span_f1=60.0):
    """A model that gets so many mentions of each root right."""
    gold, predicted = [], []
    for (root, size), right in zip(SIZES.items(), (person, art, event), strict=True):
        gold += [frozenset({root, f"{root}/kind"})] * size
        predicted += gold[-size:][:right] + [frozenset({root})] * (size - right)
    evaluation = SimpleNamespace(gold=gold, predicted=predicted, sentence=range(len(gold)), scores={"span_f1": span_f1})
    return Scorecard(evaluation, frozenset(SIZES), found=90.0, words_per_second=100_000)


def failures(candidate, champion, **policy):
    return [check.name for check in run_checks(candidate, champion, Policy(**policy)) if not check.passed]


def test_a_clear_gain_passes():
    assert failures(card(330), card(300)) == []


@pytest.mark.parametrize("person", [300, 302, 290])
def test_a_tie_a_gain_within_noise_and_a_loss_are_refused(person):
    assert failures(card(person), card(300)) == ["strict"]


def test_a_gain_overall_does_not_excuse_a_drop_on_a_root_type():
    assert failures(card(380, art=30), card(300)) == ["/art (40 mentions)"]


def test_a_root_with_too_few_mentions_is_not_judged():
    assert failures(card(380, event=0), card(300)) == []


def test_better_typing_does_not_excuse_a_worse_detector():
    assert failures(replace(card(380, span_f1=40.0), found=70.0), card(300)) == ["mentions found", "span F1"]


def test_every_type_of_the_champion_is_required_unless_others_are_named():
    narrow = replace(card(380), types=frozenset({"/person", "/art"}))
    assert failures(narrow, card(300)) == ["types"]
    assert failures(narrow, card(300), required_types=("/person",)) == []
    assert failures(narrow, None, required_types=("/event",)) == ["types"]


def test_a_slow_model_is_refused():
    assert failures(replace(card(380), words_per_second=900), card(300)) == ["words/s"]


def test_with_no_champion_the_floors_apply():
    assert failures(card(300), None) == []
    assert failures(replace(card(100), found=10.0), None) == ["strict", "mentions found"]


def test_f1_gives_credit_for_a_right_parent():
    overall = run_checks(card(0, 0, 0), None, Policy(metric="f1"))[0]
    assert overall.candidate == pytest.approx(200 / 3)


def test_the_mentions_of_one_sentence_are_one_piece_of_evidence():
    gains = np.repeat([100.0, 0.0], [20, 80])
    assert gain_interval(gains, np.arange(100))[0] > 0
    assert gain_interval(gains, np.concatenate([np.zeros(20, int), np.arange(1, 81)]))[0] == 0


def test_equally_good_models_seldom_pass():
    random = np.random.default_rng(1)
    trials = [100.0 * (random.random(150) < 0.7) - 100.0 * (random.random(150) < 0.7) for _ in range(60)]
    assert sum(gain_interval(gains, np.arange(150))[0] > 0 for gains in trials) <= 4
