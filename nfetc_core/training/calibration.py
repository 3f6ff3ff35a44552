"""Fits a temperature and type priors on dev, and folds them into the output layer."""

import numpy as np
import torch

from nfetc_core.evaluation import as_text
from nfetc_core.inference.typer import Typer
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.losses import candidate_loss
from nfetc_core.records import Example
from nfetc_core.training.labels import NO_TYPE, LabelSets

_PRIOR_VARIANCE = 1.0  # A type that dev seldom shows keeps its prior.
_TEMPERATURE_VARIANCE = 0.1


def calibrate(model: TypingModel, typer: Typer, dev: list[Example], labels: LabelSets) -> None:
    """`typer` runs `model`. A type that dev knows by another name is credited with that name's mentions."""
    numbers = np.array([labels.resolve(mention.labels, {})[0] for example in dev for mention in example.mentions])
    candidates = torch.from_numpy(labels.candidates(numbers[numbers > NO_TYPE]))
    logits = torch.from_numpy(typer.probabilities(*as_text(dev))[numbers > NO_TYPE]).clamp(min=1e-12).log()
    index = labels.hierarchy.index
    for name, alias in typer.manifest.score_as.items():
        if name not in labels.rename.values() and alias in index and not candidates[:, index[name]].any():
            candidates[:, index[name]] = candidates[:, index[alias]]
    ancestors = torch.from_numpy(labels.hierarchy.ancestors)
    sharpness, priors = torch.zeros((), requires_grad=True), torch.zeros(logits.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([sharpness, priors], max_iter=60, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        loss = candidate_loss(logits * sharpness.exp() + priors, candidates, ancestors=ancestors, beta=0).sum()
        loss = loss + priors.square().sum() / (2 * _PRIOR_VARIANCE) + sharpness.square() / (2 * _TEMPERATURE_VARIANCE)
        loss.backward()
        return loss

    optimiser.step(closure)
    with torch.no_grad():
        model.output.weight.mul_(sharpness.exp().item())
        model.output.bias.mul_(sharpness.exp().item()).add_(priors.to(model.output.bias.device))
