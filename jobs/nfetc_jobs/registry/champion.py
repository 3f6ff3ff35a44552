"""The alias `@champion`, and the trail of earlier champions that a rollback follows."""

from typing import TYPE_CHECKING

from nfetc_core.errors import NfetcError
from nfetc_jobs.registry.resolve import resolve_model
from nfetc_jobs.registry.store import MODEL_NAME, open_store

if TYPE_CHECKING:
    from mlflow import MlflowClient

ALIAS = "champion"
# The trail is a tag on the champion's own version, written first, so that moving the alias is the only commit.
_TRAIL_TAG = "nfetc.previous_champions"
_LONGEST_TRAIL = 100


def version_uri(version: str) -> str:
    return f"models:/{MODEL_NAME}/{version}"


def current_champion() -> str | None:
    with open_store("read the champion") as client:
        version = client.get_registered_model(MODEL_NAME).aliases.get(ALIAS)
    return None if version is None else str(version)


def tag_version(version: str, tags: dict[str, str]) -> None:
    with open_store(f"tag version {version}") as client:
        for key, value in tags.items():
            client.set_model_version_tag(MODEL_NAME, version, key, value)


def crown(version: str, *, replacing: str | None) -> None:
    with open_store(f"make version {version} the champion") as client:
        trail = [] if replacing is None else [*_trail(client, replacing), replacing]
        _move_alias(client, version, trail=trail[-_LONGEST_TRAIL:], expected=replacing)


def roll_back() -> tuple[str, str]:
    """Restore the champion before this one. Returns the version removed and the version restored."""
    champion = current_champion()
    if champion is None:
        raise NfetcError("There is no champion to roll back from. `nfetc promote` makes one.")
    with open_store("roll back") as client:
        trail = _trail(client, champion)
        if not trail:
            raise NfetcError(f"No champion is recorded before version {champion}, so there is none to restore.")
        previous = trail.pop()
        resolve_model(version_uri(previous))  # Refuse a damaged bundle now, not in tonight's run.
        _move_alias(client, previous, trail=trail, expected=champion)
    return champion, previous


def _trail(client: "MlflowClient", version: str) -> list[str]:
    trail: list[str] = client.get_model_version(MODEL_NAME, version).tags.get(_TRAIL_TAG, "").split()
    return trail


def _move_alias(client: "MlflowClient", version: str, *, trail: list[str], expected: str | None) -> None:
    # MLflow has no compare-and-swap. This narrows the window from a whole evaluation to two requests.
    if (found := current_champion()) != expected:
        raise NfetcError(f"The champion changed to version {found} meanwhile, and stays so. Run the command again.")
    client.set_model_version_tag(MODEL_NAME, version, _TRAIL_TAG, " ".join(trail))
    client.set_registered_model_alias(MODEL_NAME, ALIAS, version)
