"""The papers' losses, and the detector's."""

import torch
from torch import Tensor
from torch.nn import functional

_TINY = 1e-12


def candidate_loss(
    logits: Tensor, candidates: Tensor, *, ancestors: Tensor, beta: float, renormalise: bool = True
) -> Tensor:
    """-log p* of each mention's most probable candidate. With one candidate, this is cross-entropy.

    p*(y) = p(y) + beta * (the sum of p over y's ancestors), renormalised as the paper says.
    (mentions, types) and (mentions, 2 * types) -> (mentions,). The first half of `candidates` marks terminal types.
    The second marks subtrees such as /person/*, each as probable as its types together.
    """
    terminal = logits.float().softmax(dim=-1)
    terminal = terminal + beta * terminal @ ancestors.T
    if renormalise:
        terminal = terminal / terminal.sum(dim=-1, keepdim=True)
    subtree = terminal + terminal @ ancestors
    return -((torch.cat([terminal, subtree], dim=-1) * candidates).amax(dim=-1) + _TINY).log()


def tag_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """-log of the probability of the tags that a token may have: 0 where nothing is known. (..., tags) -> (...)."""
    return -((logits.float().softmax(dim=-1) * allowed).sum(dim=-1) + _TINY).log()


def multitask_loss(logits: Tensor, targets: Tensor, *, sizes: list[int], positive_weight: float = 1.0) -> Tensor:
    """Binary cross-entropy, summed over each granularity in which a mention has a label.

    (mentions, types) -> (mentions,). `sizes` splits the types into granularities; one gives the plain loss.
    """
    weight = logits.new_tensor(positive_weight, dtype=torch.float32)
    losses = functional.binary_cross_entropy_with_logits(logits.float(), targets, pos_weight=weight, reduction="none")
    parts = zip(losses.split(sizes, dim=-1), targets.split(sizes, dim=-1), strict=True)
    return torch.stack([loss.sum(dim=-1) * labels.any(dim=-1) for loss, labels in parts]).sum(dim=0)
