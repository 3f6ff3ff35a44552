"""What is fitted outside the loop: priors, a temperature and thresholds."""

import numpy as np
import torch

from nfetc_core.evaluation import as_text
from nfetc_core.hierarchy import with_ancestors
from nfetc_core.inference.typer import Typer
from nfetc_core.metrics import f1
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.losses import candidate_loss
from nfetc_core.records import Example
from nfetc_core.training.data import TrainingData
from nfetc_core.training.labels import NO_TYPE, LabelSets

_PRIOR_VARIANCE = 1.0  # A type that dev seldom shows keeps its prior.
_TEMPERATURE_VARIANCE = 0.1


def calibrate(
    model: TypingModel,
    typer: Typer,
    aided: Typer | None,
    dev: list[Example],
    labels: LabelSets,
    *,
    memory_weight: float,
) -> float:
    """Fit a temperature and type priors on dev, and fold them into the output layer. Returns the memory's weight.

    `typer` runs `model` with no weight on the memory of names, and `aided` with a weight of 1. A small dev set
    leaves the weight near `memory_weight`.
    A type that dev knows by another name is credited with that name's mentions.
    """
    numbers = np.array([labels.resolve(mention.labels, {})[0] for example in dev for mention in example.mentions])
    candidates = torch.from_numpy(labels.candidates(numbers[numbers > NO_TYPE]))

    def logits_of(some: Typer) -> torch.Tensor:
        return torch.from_numpy(some.probabilities(*as_text(dev))[numbers > NO_TYPE]).clamp(min=1e-12).log()

    logits = logits_of(typer)
    evidence = logits_of(aided) - logits if aided else torch.zeros(())
    index = labels.hierarchy.index
    for name, alias in typer.manifest.score_as.items():
        if name not in labels.rename.values() and alias in index and not candidates[:, index[name]].any():
            candidates[:, index[name]] = candidates[:, index[alias]]
    ancestors = torch.from_numpy(labels.hierarchy.ancestors)
    sharpness, priors = torch.zeros((), requires_grad=True), torch.zeros(logits.shape[1], requires_grad=True)
    weight = torch.tensor(memory_weight, requires_grad=True)
    optimiser = torch.optim.LBFGS([sharpness, priors, weight], max_iter=60, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        fitted = logits * sharpness.exp() + priors + weight * evidence
        loss = candidate_loss(fitted, candidates, ancestors=ancestors, beta=0).sum()
        loss = loss + (weight - memory_weight).square() / (2 * _TEMPERATURE_VARIANCE)
        loss = loss + priors.square().sum() / (2 * _PRIOR_VARIANCE) + sharpness.square() / (2 * _TEMPERATURE_VARIANCE)
        loss.backward()
        return loss

    optimiser.step(closure)
    with torch.no_grad():
        model.output.weight.mul_(sharpness.exp().item())
        model.output.bias.mul_(sharpness.exp().item()).add_(priors.to(model.output.bias.device))
    return round(weight.item(), 3)


def start_at_base_rates(model: TypingModel, data: TrainingData) -> None:
    """Spare a sigmoid for each type the epochs that it would spend learning that most types are rare."""
    sets, types = data.labels.sets, len(data.labels.hierarchy)
    uses, counts = np.bincount(data.corpus.mentions["labels"], minlength=len(sets)), np.zeros(types)
    for columns, count in zip(sets, uses, strict=True):
        counts[np.array(columns, int) % types] += count
    with torch.no_grad():
        model.output.bias.copy_(torch.from_numpy((counts + 0.05) / (uses.sum() + 1)).logit())


def best_threshold(typer: Typer, dev: list[Example]) -> tuple[float, float]:
    """The threshold for sets of types with the best macro F1 on dev, and that F1."""
    gold = [with_ancestors(mention.labels) for example in dev for mention in example.mentions]
    probabilities, index = typer.probabilities(*as_text(dev)), {name: column for column, name in enumerate(typer.types)}
    truth, sizes = np.zeros(probabilities.shape, bool), np.array([max(len(types), 1) for types in gold])
    for row, types in enumerate(gold):
        truth[row, [index[name] for name in types if name in index]] = True
    peaks = probabilities.max(axis=1, keepdims=True)

    def score(threshold: float) -> float:
        predicted = probabilities >= np.minimum(peaks, threshold)
        hits = np.count_nonzero(predicted & truth, axis=1)
        return f1(100 * (hits / np.count_nonzero(predicted, axis=1)).mean(), 100 * (hits / sizes).mean())

    return max(((step / 20, float(score(step / 20))) for step in range(1, 20)), key=lambda pair: pair[1])
