"""From settings to a torch module, and between modules and bundle folders."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from nfetc_core.bundle import WEIGHTS_FILE, Manifest
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.paper import PaperModel
from nfetc_core.models.production import ProductionModel
from nfetc_core.models.settings import PaperSettings, ProductionSettings


def build_model(manifest: Manifest, lexicon: Lexicon) -> TypingModel:
    match settings := manifest.model:
        case ProductionSettings():
            return ProductionModel(settings, lexicon=lexicon, types=len(manifest.types))
        case PaperSettings():
            return PaperModel(settings, lexicon=lexicon, types=len(manifest.types))


def load_model(folder: Path, manifest: Manifest, lexicon: Lexicon) -> TypingModel:
    model = build_model(manifest, lexicon)
    model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return model.eval()


def save_model(model: TypingModel, folder: Path) -> None:
    weights = {name: value.detach().cpu().half().contiguous() for name, value in model.state_dict().items()}
    save_file(weights, folder / WEIGHTS_FILE)
