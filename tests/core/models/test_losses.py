from math import log

import pytest
import torch

from nfetc_core.hierarchy import Hierarchy
from nfetc_core.models.losses import candidate_loss, multitask_loss, tag_loss

TYPES = Hierarchy(["/person", "/person/actor", "/location"])
LOGITS = torch.tensor([[0.5, 0.2, 0.3]]).log()


def loss(terminals, *, subtrees=(0, 0, 0), beta=0.0, **options):
    candidates = torch.tensor([[*terminals, *subtrees]], dtype=torch.float32)
    return candidate_loss(LOGITS, candidates, ancestors=torch.from_numpy(TYPES.ancestors), beta=beta, **options).item()


def test_one_candidate_is_cross_entropy():
    assert loss([0, 1, 0]) == pytest.approx(-log(0.2))


def test_of_several_candidates_the_most_probable_counts():
    assert loss([0, 1, 1]) == pytest.approx(-log(0.3))


def test_hierarchical_normalisation_credits_a_type_with_its_ancestors():
    # The actor's 0.2 becomes 0.2 + 0.4 * 0.5, which overtakes the location, out of a total of 1.2.
    assert loss([0, 1, 1], beta=0.4) == pytest.approx(-log(0.4 / 1.2))
    assert loss([1, 0, 0], beta=0.4) == pytest.approx(-log(0.5 / 1.2))
    assert loss([0, 1, 1], beta=0.4, renormalise=False) == pytest.approx(-log(0.4))


def test_a_coarse_label_accepts_any_descendant():
    assert loss([0, 0, 0], subtrees=[1, 0, 0]) == pytest.approx(-log(0.7))


def test_a_token_that_may_have_any_tag_teaches_nothing():
    losses = tag_loss(LOGITS.repeat(2, 1), torch.tensor([[1, 1, 1], [0, 0, 1]]))
    assert losses.tolist() == pytest.approx([0, -log(0.3)], abs=1e-6)


def test_the_multitask_loss_skips_a_granularity_with_no_label():
    logits, targets = torch.tensor([[0.8, 0.4, 0.9]]).logit(), torch.tensor([[1.0, 0, 0]])
    assert multitask_loss(logits, targets, sizes=[2, 1]).item() == pytest.approx(-log(0.8) - log(0.6))
    assert multitask_loss(logits, targets, sizes=[3]).item() == pytest.approx(-log(0.8) - log(0.6) - log(0.1))
