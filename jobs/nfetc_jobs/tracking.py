"""A training run, tracked in MLflow."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress

from nfetc_core.evaluation import Evaluation
from nfetc_core.records import Example
from nfetc_core.training import Trainer, analysis, plots
from nfetc_jobs.registry import connect

if TYPE_CHECKING:
    from mlflow import ActiveRun

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def tracked_run(name: str, *, earlier_id: str | None = None) -> Iterator["ActiveRun"]:
    """A run nested in the active one, if any. It continues `earlier_id` if this store has that run."""
    client = connect()
    import mlflow

    try:
        resumed = earlier_id if earlier_id and client.get_run(earlier_id).info.lifecycle_stage == "active" else None
    except mlflow.MlflowException:
        resumed = None
    with mlflow.start_run(resumed, run_name=name, nested=mlflow.active_run() is not None) as run:
        yield run


def log_parameters(values: dict[str, Any]) -> None:
    import mlflow

    mlflow.log_params(dict(_flattened(values)))


def log_metrics(values: dict[str, float], *, step: int | None = None) -> None:
    import mlflow

    mlflow.log_metrics({_key(name): value for name, value in values.items()}, step=step)


def fit(trainer: Trainer, *, checkpoint: Path | None = None) -> None:
    """Train in the active run, with a progress bar."""
    import mlflow

    recipe = trainer.recipe.model_dump(mode="json") | {"model": trainer.manifest.model.model_dump()}
    log_parameters(recipe | {"sha256": trainer.data.fingerprints})
    mlflow.set_tag("device", trainer.device)
    if dropped := trainer.data.labels.dropped:
        commonest = ", ".join(f"{name} ({count:,})" for name, count in dropped.most_common(5))
        console.print(f"Dropped {dropped.total():,} training labels outside the type list, such as {commonest}.")
        mlflow.log_dict(dict(dropped.most_common()), "dropped_labels.json")
    log_metrics({"dropped_labels": dropped.total(), "training_mentions": len(trainer.data.corpus.mentions)})
    with Progress(console=console, transient=True, disable=not os.isatty(2)) as bar:
        task = bar.add_task("")

        def advance(epoch: int, done: int, total: int) -> None:
            bar.update(task, description=f"epoch {epoch}/{trainer.recipe.training.epochs}", completed=done, total=total)

        for epoch in trainer.fit(checkpoint=checkpoint, progress=advance):
            log_metrics(epoch.metrics, step=epoch.number)
            console.print(
                f"epoch {epoch.number}: loss {epoch.metrics['loss']:.3f}, dev {epoch.metrics['dev_score']:.1f}"
            )


def log_scores(evaluations: dict[str, Evaluation]) -> None:
    log_metrics({f"{name}/{key}": value for name, found in evaluations.items() for key, value in found.scores.items()})


def log_analysis(trainer: Trainer, evaluations: dict[str, Evaluation], examples: dict[str, list[Example]]) -> None:
    """Per-type scores, errors and pictures, on test data where there is any."""
    import mlflow

    embeddings = trainer.model.type_embeddings().detach().float().cpu().numpy()
    mlflow.log_figure(plots.type_map_plot(trainer.manifest.types, embeddings), "type_embeddings.png")
    for name in [name for name in evaluations if name.startswith("test")] or evaluations:
        evaluation, folder = evaluations[name], _key(name)
        mlflow.log_dict({"types": analysis.per_type_scores(evaluation)}, f"{folder}/per_type.json")
        mlflow.log_dict(analysis.errors_by_kind(evaluation, examples[name]), f"{folder}/errors.json")
        mlflow.log_figure(plots.confusion_plot(evaluation), f"{folder}/confusion.png")
        mlflow.log_figure(plots.reliability_plot(evaluation), f"{folder}/reliability.png")


def _key(name: str) -> str:
    """MLflow takes few signs in a name, and none that looks like a way out of a folder."""
    return "/".join(filter(None, (re.sub(r"[^\w.-]+", "_", part).strip(".") for part in name.split("/"))))[
        -240:
    ].lstrip("/")


def _flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{prefix}.{name}")
    elif value is not None:
        yield _key(prefix), value
