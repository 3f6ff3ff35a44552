"""From a user's `M` to one verified bundle on this machine."""

import atexit
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from nfetc_core import bundle
from nfetc_core.errors import NfetcError
from nfetc_jobs.registry.store import open_store

DIGEST_TAG = "nfetc.digest"
BUNDLE_ARTIFACT = "bundle"

_REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[^/]+)|/(?P<version>\d+|latest))")


@dataclass(frozen=True)
class ResolvedModel:
    path: Path
    version: str
    """`nfetc/3@0a1b2c3d4e5f` for a registered version, else the bundle's name before the `@`."""
    digest: str


def resolve_model(model: str | None) -> ResolvedModel:
    """Resolve a folder, `starter` or an MLflow URI. An alias is read once, so moving it later changes nothing."""
    if model is not None and _REGISTERED.fullmatch(model):
        return _resolve_registered(model)
    path = bundle.locate(model)
    manifest = bundle.verify(path)
    return ResolvedModel(path, f"{manifest.name}@{manifest.digest[:12]}", manifest.digest)


def fetch_bundle(uri: str) -> Path:
    """Download the bundle of an MLflow model into a folder that lasts as long as this process."""
    return _resolve_registered(uri).path if _REGISTERED.fullmatch(uri) else _download(uri)


def pin_uri(model: str) -> str:
    """Replace an alias or `latest` by the version it names now. Any other `M` is returned unchanged."""
    parts = _REGISTERED.fullmatch(model)
    if parts is None or (parts["version"] or "").isdigit():
        return model
    name = parts["name"]
    with open_store(f"find {model}") as client:
        registered = client.get_registered_model(name)
    if alias := parts["alias"]:
        if alias not in registered.aliases:
            raise NfetcError(f"Cannot find {model}: no version has that alias. `nfetc promote` makes a champion.")
        return f"models:/{name}/{registered.aliases[alias]}"
    if not registered.latest_versions:
        raise NfetcError(f"Cannot find {model}: it has no versions. Add one with `nfetc register`.")
    return f"models:/{name}/{max(int(entry.version) for entry in registered.latest_versions)}"


def _resolve_registered(uri: str) -> ResolvedModel:
    pinned = pin_uri(uri)
    name, version = pinned.removeprefix("models:/").split("/")
    with open_store(f"find {uri}") as client:
        registered_digest = client.get_model_version(name, version).tags.get(DIGEST_TAG)
    path = _download(pinned)
    try:
        digest = bundle.verify(path).digest
    except NfetcError as error:
        raise NfetcError(f"{pinned} cannot be used. {error}") from error
    if registered_digest not in (None, digest):
        raise NfetcError(f"{pinned} no longer holds the bundle that was registered. Register the bundle again.")
    return ResolvedModel(path, f"{name}/{version}@{digest[:12]}", digest)


def _download(uri: str) -> Path:
    # No cache: a good copy here would hide a damaged one in the store from `nfetc promote`.
    folder = tempfile.mkdtemp(prefix="nfetc-model-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with open_store(f"download {uri}"):
        from mlflow.artifacts import download_artifacts

        path = Path(download_artifacts(uri, dst_path=folder)) / "artifacts" / BUNDLE_ARTIFACT
    if not path.is_dir():
        raise NfetcError(f"{uri} holds no nfetc bundle. Name a model made by `nfetc train` or `nfetc register`.")
    return path
