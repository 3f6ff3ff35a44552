"""A date keeps the model and settings that it began with."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nfetc_core.errors import NfetcError
from nfetc_jobs.registry.resolve import pin_uri, resolve_model


class Pin(NamedTuple):
    """Named as the columns of `runs` are."""

    model: str
    """A reference that finds the same bundle later: no alias and no relative path."""
    model_version: str
    model_digest: str
    mention_kinds: str
    min_score: float | None


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """What the user named. None leaves the choice to the date, or to the default on a new date."""

    model: str | None = None
    mentions: str | None = None
    min_score: float | None = None
    device: str = "auto"
    keep_model: bool = False


class ModelChooser:
    """Resolves the named model once, however many dates it is used for."""

    def __init__(self, request: ModelRequest) -> None:
        self.request = request
        self._folders: dict[str, Path] = {}
        self._named = self._resolve(request.model) if request.model else None

    def for_run(self, date: dt.date, stored: Pin | None) -> Pin:
        if stored is None:
            return self.for_backfill(None)
        wanted = self._with_settings(self._named if self._named and not self.request.keep_model else stored, stored)
        if not same_results(wanted, stored):
            raise NfetcError(
                f"{date} was typed with {_describe(stored)}, and this run names {_describe(wanted)}. "
                "Leave those options out to keep the date's own, or retype it: "
                f"nfetc backfill --from {date} --to {date} --model {wanted.model}"
            )
        return stored

    def for_backfill(self, stored: Pin | None) -> Pin:
        self._named = self._named or self._resolve("starter")
        return self._with_settings(self._named, stored or self._named)

    def folder(self, pin: Pin) -> Path:
        if pin.model_digest not in self._folders:
            advice = "Name a copy of it with --model, or retype the date with `nfetc backfill`."
            try:
                self._resolve(pin.model)
            except NfetcError as error:
                raise NfetcError(f"This date's model is {pin.model_version}. {error} {advice}") from error
            if pin.model_digest not in self._folders:
                raise NfetcError(f"This date's model is {pin.model_version}, and {pin.model} has changed. {advice}")
        return self._folders[pin.model_digest]

    def _with_settings(self, model: Pin, defaults: Pin) -> Pin:
        min_score = defaults.min_score if self.request.min_score is None else self.request.min_score
        return model._replace(mention_kinds=self.request.mentions or defaults.mention_kinds, min_score=min_score)

    def _resolve(self, model: str) -> Pin:
        reference = pin_uri(model)
        resolved = resolve_model(reference)
        if reference != "starter" and Path(reference).expanduser().is_dir():
            reference = str(Path(reference).expanduser().resolve())
        self._folders[resolved.digest] = resolved.path
        return Pin(reference, resolved.version, resolved.digest, "named", None)


def same_results(one: Pin, other: Pin) -> bool:
    """One bundle can go by several names."""
    return one._replace(model=other.model, model_version=other.model_version) == other


def _describe(pin: Pin) -> str:
    min_score = "" if pin.min_score is None else f" --min-score {pin.min_score}"
    return f"{pin.model_version} --mentions {pin.mention_kinds}{min_score}"
