"""One training loop for every model. It yields results, and knows no tracker."""

from nfetc_core.training.trainer import Trainer, train_bundle

__all__ = ["Trainer", "train_bundle"]
