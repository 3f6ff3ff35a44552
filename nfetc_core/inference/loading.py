"""Chooses the device and the pass that a bundle runs on."""

import ctypes
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from safetensors.numpy import load_file

from nfetc_core.bundle import WEIGHTS_FILE, Manifest
from nfetc_core.errors import NfetcError, require_extra
from nfetc_core.inference.engine import Engine
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.settings import ProductionSettings, TypeNameSettings


def _count_gpus() -> int:
    # Importing torch takes seconds, so look for the driver first.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    if find_spec("torch") is None:
        return 0
    import torch

    return torch.cuda.device_count()


def choose_device(device: str) -> str:
    if device == "auto":
        return "cuda" if _count_gpus() else "cpu"
    if device == "cpu":
        return device
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise NfetcError(f"Unknown device '{device}'. Use auto, cpu, cuda or cuda:N.")
    require_extra("torch")
    if int(match[1] or 0) >= (count := _count_gpus()):
        raise NfetcError(f"The GPU '{device}' was asked for, but this process sees {count} GPUs. Use the device cpu.")
    return device


def load_engine(
    folder: Path,
    manifest: Manifest,
    *,
    device: str,
    fast: bool,
    threads: int,
    phrases: bool,
    types: tuple[str, ...] | None,
) -> Engine:
    lexicon, settings = Lexicon.load(folder), manifest.model
    if phrases and not settings.has_phrase_detector:
        raise NfetcError(
            f"The model '{manifest.name}' detects only names. To detect all, train it with model.phrase_width."
        )
    if types and not isinstance(settings, TypeNameSettings):
        raise NfetcError(
            f"The model '{manifest.name}' has fixed types. Only a type-names model (recipe ufet) takes new ones."
        )
    phrase_score = manifest.thresholds.phrase_score if phrases else None
    if fast and device == "cpu" and isinstance(settings, ProductionSettings) and settings.encoder is None:
        from nfetc_core.inference.int8_engine import Int8Engine

        return Int8Engine(load_file(folder / WEIGHTS_FILE), lexicon, phrase_score=phrase_score)
    require_extra("torch")
    import torch

    from nfetc_core.inference.torch_engine import TorchEngine
    from nfetc_core.models.families import load_model

    torch.set_num_threads(threads)
    return TorchEngine(
        load_model(folder, manifest, lexicon, types=types),
        lexicon,
        device=device,
        types=len(types or manifest.types),
        phrase_score=phrase_score,
    )
