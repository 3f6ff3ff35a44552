"""The boundary between training and serving: a flat folder of weights, vocabulary and a manifest, with no pickle."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import nfetc_conf
from nfetc_core.config import Settings, Share, explain
from nfetc_core.errors import NfetcError
from nfetc_core.models.settings import ModelSettings

FORMAT_VERSION = 2
MANIFEST_FILE, WEIGHTS_FILE, CARD_FILE = "manifest.json", "weights.safetensors", "README.md"


class Provenance(Settings):
    name: str
    licence: str
    sha256: str
    mentions: int


class Thresholds(Settings):
    min_score: Share = 0.0  # a less probable type gives way to its parent, or leaves the set
    beta: float = 0.0  # the ancestors' weight at prediction
    phrase_score: Share = 0.4  # the probability from which a nominal or pronoun is reported
    memory_weight: float = 0.7  # of the types that a name had in training, if the bundle remembers them


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    name: str
    model: ModelSettings
    types: tuple[str, ...]
    thresholds: Thresholds = Thresholds()
    score_as: dict[str, str] = {}  # noqa: RUF012  # what a type is called in data that lacks it
    sources: tuple[Provenance, ...] = ()
    scores: dict[str, dict[str, float]] = {}  # noqa: RUF012
    recipe: dict[str, Any] = {}  # noqa: RUF012
    checksums: dict[str, str] = {}  # noqa: RUF012

    @property
    def digest(self) -> str:
        """Identifies everything that decides the model's answers. Later releases compute the same value."""
        deciding = self.model_dump(include={"model", "types", "thresholds", "checksums"}, exclude_unset=True)
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(model: str | Path | None) -> Path:
    """The local folder of `starter`, a folder or a URI."""
    if model is None or model == "starter":
        return nfetc_conf.STARTER
    scheme, is_uri, _ = str(model).partition(":/")
    for entry in entry_points(group="nfetc.model_schemes", name=scheme) if is_uri else ():
        return Path(entry.load()(str(model)))
    if not Path(model).expanduser().is_dir():
        raise NfetcError(
            f"No model at '{model}'. Name a bundle folder, a URI such as models:/nfetc@champion, or starter."
        )
    return Path(model).expanduser()


def verify(folder: Path) -> Manifest:
    """The manifest of a whole bundle in a format that this release reads."""
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise NfetcError(f"{folder} is not a bundle: it has no {MANIFEST_FILE}.")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise NfetcError(
                f"{folder} has bundle format {stored['format_version']}, newer than the {FORMAT_VERSION} "
                "that this release reads. Upgrade nfetc."
            )
        manifest = Manifest.model_validate(stored)
    except ValidationError as error:
        raise NfetcError(f"{path} is corrupt: {explain(error)}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise NfetcError(f"{path} is corrupt: {error}") from error
    for name in {WEIGHTS_FILE, *manifest.checksums}:
        if Path(name).name != name or not (folder / name).is_file():
            raise NfetcError(f"The bundle {folder} is corrupt: {name} is missing. Copy it again.")
        if checksum(folder / name) != manifest.checksums.get(name):
            raise NfetcError(f"The bundle {folder} is corrupt: {name} does not match its checksum. Copy it again.")
    return manifest


def check_replaceable(folder: Path) -> None:
    """Refuse a destination that holds anything but an earlier bundle."""
    if not folder.exists():
        return
    try:
        own = {MANIFEST_FILE, CARD_FILE, *json.loads((folder / MANIFEST_FILE).read_bytes())["checksums"]}
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if not folder.is_dir() or any(path.name not in own for path in folder.iterdir()):
        raise NfetcError(f"{folder} holds files that are not a bundle's. Name a new or empty folder.")


def write(folder: Path, manifest: Manifest, *, save_files: Callable[[Path], None]) -> None:
    check_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Staged, so that a failure while saving leaves an earlier bundle whole.
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent) as temporary:
        staged = Path(temporary)
        save_files(staged)
        checksums = {path.name: checksum(path) for path in sorted(staged.iterdir())}
        describe(staged, manifest.model_copy(update={"checksums": checksums}), card="")
        for path in folder.iterdir():
            path.unlink()
        for path in staged.iterdir():
            shutil.copyfile(path, folder / path.name)  # A move would keep safetensors' owner-only mode.


def describe(folder: Path, manifest: Manifest, *, card: str) -> None:
    (folder / CARD_FILE).write_text(card, encoding="utf-8")
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
