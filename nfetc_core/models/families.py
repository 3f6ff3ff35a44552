"""From settings to a torch module, and between modules and bundle folders."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from nfetc_core.bundle import WEIGHTS_FILE, Manifest
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.choi import AttentiveModel, ChoiModel
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.paper import PaperModel
from nfetc_core.models.pretrained import PretrainedEncoder
from nfetc_core.models.production import ProductionModel
from nfetc_core.models.settings import (
    AttentiveSettings,
    ChoiSettings,
    PaperSettings,
    ProductionSettings,
    TypeNameSettings,
)
from nfetc_core.models.type_names import TypeNameModel


def build_model(manifest: Manifest, lexicon: Lexicon, *, folder: Path | None = None) -> TypingModel:
    """`folder` is a bundle that describes the pretrained encoder, if there is one."""
    match settings := manifest.model:
        case ProductionSettings():
            return ProductionModel(settings, lexicon=lexicon, types=len(manifest.types), folder=folder)
        case PaperSettings():
            return PaperModel(settings, lexicon=lexicon, types=len(manifest.types))
        case ChoiSettings():
            return ChoiModel(settings, lexicon=lexicon, types=len(manifest.types))
        case AttentiveSettings():
            return AttentiveModel(settings, lexicon=lexicon, types=len(manifest.types))
        case TypeNameSettings():
            return TypeNameModel(settings, lexicon=lexicon, types=manifest.types, folder=folder)


def load_model(
    folder: Path, manifest: Manifest, lexicon: Lexicon, *, types: tuple[str, ...] | None = None
) -> TypingModel:
    model = build_model(manifest, lexicon, folder=folder)
    model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    if isinstance(model, TypeNameModel):
        model.use_types(types or manifest.types)
    return model.eval()


def save_model(model: TypingModel, folder: Path) -> None:
    weights = {name: value.detach().cpu().half().contiguous() for name, value in model.state_dict().items()}
    save_file(weights, folder / WEIGHTS_FILE)
    for module in model.modules():
        if isinstance(module, PretrainedEncoder):
            module.save(folder)
