"""`nfetc evaluate`."""

import json
from pathlib import Path

import click

from nfetc_jobs.options import (
    device_option,
    json_option,
    mentions_option,
    min_score_option,
    model_option,
    threads_option,
)


def describe_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.{3 if name == 'calibration_error' else 1}f}" for name, value in scores.items())


@click.command("evaluate")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@model_option
@click.option(
    "--map", "type_map", type=click.Path(path_type=Path), help="A file that turns FILE's types into the model's."
)
@mentions_option
@min_score_option
@device_option
@threads_option
@click.option("--plain", is_flag=True, help="Run the plain float32 model in place of the int8 pass.")
@json_option
def command(
    file: Path,
    model: str | None,
    type_map: Path | None,
    mentions: str,
    min_score: float | None,
    device: str,
    threads: int | None,
    plain: bool,
    as_json: bool,
) -> None:
    """Score a model on labelled data.

    strict, macro_f1 and micro_f1 take the gold spans as given. On exhaustive data, span_f1 asks the model to find
    each span and its terminal type, and detection_f1 the span alone.
    """
    from nfetc_core import Typer
    from nfetc_core.datasets import read_examples
    from nfetc_core.datasets.type_files import read_type_map, translate
    from nfetc_core.evaluation import evaluate

    mapping = read_type_map(type_map) if type_map else {}
    examples = [translate(example, mapping) for example in read_examples(file)]
    typer = Typer.load(model, device, threads, mentions=mentions, min_score=min_score, fast=not plain)
    scores = evaluate(typer, examples).scores
    click.echo(
        json.dumps({name: round(value, 3) for name, value in scores.items()}) if as_json else describe_scores(scores)
    )
