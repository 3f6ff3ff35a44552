"""Training, the paper's protocol, and hyperparameter search, as MLflow runs."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import optuna
from platformdirs import user_data_path

from nfetc_core import bundle
from nfetc_core.errors import NfetcError
from nfetc_core.training import Trainer
from nfetc_core.training.recipe import Interval
from nfetc_jobs import tracking
from nfetc_jobs.registry import register_bundle

TrainerFactory = Callable[..., Trainer]  # takes further KEY=VALUE overrides


def train_and_register(trainer: Trainer, *, out: Path | None, resume: bool) -> dict[str, Any]:
    # Named by the recipe and the data, so that only the very same run can resume.
    folder = user_data_path("nfetc") / "checkpoints" / trainer.fingerprint[:24]
    checkpoint, run_file = folder / "last.pt", folder / "run_id"
    if resume and checkpoint.exists():
        tracking.console.print(f"Resuming from {checkpoint}.")
    else:
        checkpoint.unlink(missing_ok=True)
    earlier_id = run_file.read_text() if checkpoint.exists() else None
    with tracking.tracked_run(trainer.recipe.name, earlier_id=earlier_id) as run:
        folder.mkdir(parents=True, exist_ok=True)
        run_file.write_text(run.info.run_id)
        tracking.fit(trainer, checkpoint=checkpoint)
        destination = out or folder / "bundle"
        evaluations = trainer.save(destination)
        tracking.log_scores(evaluations)
        tracking.log_analysis(trainer, evaluations, trainer.data.scored_sets())
        version = register_bundle(destination, run_id=run.info.run_id)
        digest = bundle.verify(destination).digest
    shutil.rmtree(folder)
    return {"version": version, "run_id": run.info.run_id, "digest": digest, "scores": trainer.manifest.scores}


def repeat_with_seeds(
    make_trainer: TrainerFactory, *, name: str, seeds: range
) -> dict[str, dict[str, dict[str, float]]]:
    """The mean and standard deviation of each score on each set."""
    results = []
    with tracking.tracked_run(f"{name}, {len(seeds)} seeds"):
        for seed in seeds:
            trainer = make_trainer(f"seed={seed}")
            with tracking.tracked_run(f"{name}, seed {seed}"), tempfile.TemporaryDirectory() as folder:
                tracking.fit(trainer)
                results.append(trainer.save(Path(folder, "bundle")))
                tracking.log_scores(results[-1])
        summary: dict[str, dict[str, dict[str, float]]] = {}
        for data, first in results[0].items():
            for measure in first.scores:
                values = [result[data].scores[measure] for result in results]
                spread = {"mean": mean(values), "deviation": stdev(values) if len(values) > 1 else 0.0}
                summary.setdefault(data, {})[measure] = spread
                tracking.log_metrics({f"{data}/{measure}/{key}": value for key, value in spread.items()})
    return summary


def search(make_trainer: TrainerFactory, *, name: str, space: dict[str, Any], trials: int, seed: int) -> dict[str, Any]:
    """The settings with the best dev score. Test data is never scored."""
    if not space:
        raise NfetcError(
            'The recipe has no [search] table. Add one, such as "training.beta" = { low = 0.0, high = 0.5 }.'
        )

    def suggest(trial: optuna.Trial, key: str) -> Any:
        if not isinstance(options := space[key], Interval):
            return trial.suggest_categorical(key, options)
        if isinstance(options.low, int) and isinstance(options.high, int):
            return trial.suggest_int(key, options.low, options.high, log=options.log)
        return trial.suggest_float(key, options.low, options.high, log=options.log)

    def objective(trial: optuna.Trial) -> float:
        trainer = make_trainer(*(f"{key}={json.dumps(suggest(trial, key))}" for key in space))
        with tracking.tracked_run(f"{name}, trial {trial.number}"):
            tracking.fit(trainer)
            score = trainer.judge()["dev_score"]
            tracking.log_metrics({"final_dev_score": score})
        return score

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    with tracking.tracked_run(f"{name}, search"):
        study.optimize(objective, n_trials=trials)
        tracking.log_parameters(study.best_params)
        tracking.log_metrics({"best_dev_score": study.best_value})
    return {"dev_score": study.best_value, "settings": study.best_params}
