"""What the gate demands."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Scores and drops are in points of 100."""

    metric: str = "strict"
    floor: float = 50.0
    max_drop: float = 5.0
    min_root_mentions: int = 30
    min_speed: float = 20_000
    required_types: tuple[str, ...] = ()
    """Empty means every type that the champion has."""
