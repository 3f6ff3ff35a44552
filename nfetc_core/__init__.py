"""Fine-grained entity typing, with no Spark, Delta, MLflow or Airflow."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nfetc_core.inference.typer import Typer

__all__ = ["Typer"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `nfetc --help` does not load Numba and Arrow.
    if name == "Typer":
        from nfetc_core.inference.typer import Typer

        return Typer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
