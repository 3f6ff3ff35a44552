"""The optimisation loop: schedule, mixed precision, early stopping and checkpoints."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nfetc_core.errors import NfetcError
from nfetc_core.models.layers import TypingModel
from nfetc_core.training.batching import Batcher
from nfetc_core.training.objective import Objective

_WARM_UP, _MAX_GRADIENT_NORM = 0.1, 5.0
Progress = Callable[[int, int, int], None]  # the epoch, its batches done, and its batches in all


@dataclass(frozen=True)
class Epoch:
    number: int
    metrics: dict[str, float]


class Loop:
    def __init__(self, model: TypingModel, batcher: Batcher, objective: Objective) -> None:
        self.model, self.batcher, self.objective, self.settings = model, batcher, objective, objective.training
        groups = [
            {
                "params": [w for name, w in model.named_parameters() if name.startswith("pretrained.") == pretrained],
                "peak": peak,
            }
            for pretrained, peak in ((False, self.settings.learning_rate), (True, self.settings.encoder_learning_rate))
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=self.settings.weight_decay, fused=True)
        self.scaler = torch.amp.GradScaler(enabled=objective.device.type == "cuda")
        self.state: dict[str, Any] = {"epoch": 0, "best_epoch": 0, "best": {"dev_score": -1.0}, "best_weights": None}

    def run(
        self, *, judge: Callable[[], dict[str, float]], checkpoint: Path | None, progress: Progress | None
    ) -> Iterator[Epoch]:
        """Ends with the model at its best epoch, by the `dev_score` that `judge` gives."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        state = self.state
        while state["epoch"] < min(self.settings.epochs, state["best_epoch"] + self.settings.patience):
            metrics = self._train_epoch(state["epoch"], progress)
            self.model.eval()
            metrics |= judge()
            state["epoch"] += 1
            if metrics["dev_score"] > state["best"]["dev_score"]:
                weights = copy.deepcopy(self.model.state_dict())
                state.update(best_epoch=state["epoch"], best=metrics, best_weights=weights)
            if checkpoint:
                self._save(checkpoint)
            yield Epoch(state["epoch"], metrics)
        self.model.load_state_dict(state["best_weights"])
        self.model.eval()

    def _train_epoch(self, epoch: int, progress: Progress | None) -> dict[str, float]:
        # Seeded by the epoch, so that a resumed run repeats an unbroken one.
        random = np.random.default_rng([self.batcher.recipe.seed, epoch, 1])
        torch.manual_seed(int(random.integers(1 << 31)))
        self.model.train()
        batches, total, tokens, started = self.batcher.plan(epoch), torch.zeros(()), 0, time.perf_counter()
        for step, chosen in enumerate(batches):
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak"] * self._rate((epoch + (step + 0.5) / len(batches)) / self.settings.epochs)
            lesson = self.batcher.lesson(chosen, random)
            loss = self.objective(self.model, lesson)
            self.optimiser.zero_grad()
            self.scaler.scale(loss).backward()
            self.scaler.unscale_(self.optimiser)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
            self.scaler.step(self.optimiser)
            self.scaler.update()
            total, tokens = loss.detach() + total, tokens + len(lesson.token_places)
            if progress:
                progress(epoch + 1, step + 1, len(batches))
        if not total.isfinite():
            raise NfetcError(f"Training diverged in epoch {epoch + 1}. Lower training.learning_rate.")
        return {
            "loss": total.item() / max(len(batches), 1),
            "tokens_per_second": tokens / (time.perf_counter() - started),
        }

    def _rate(self, done: float) -> float:
        rise_and_fall = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        return rise_and_fall if self.settings.schedule == "one-cycle" else 1

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimiser": self.optimiser, "scaler": self.scaler}

    def _save(self, checkpoint: Path) -> None:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = checkpoint.with_suffix(".partial")
        torch.save({name: part.state_dict() for name, part in self._parts().items()} | {"state": self.state}, partial)
        partial.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        stored = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            if stored[name]:  # The scaler of a CPU run is empty.
                part.load_state_dict(stored[name])
        self.state = stored["state"]
