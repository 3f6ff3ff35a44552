"""`nfetc label`."""

from __future__ import annotations

import datetime as dt
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nfetc_jobs.lake_options import date_option, reading_options, task_device_option
from nfetc_jobs.options import json_option
from nfetc_jobs.spark import master_option, spark_session

if TYPE_CHECKING:
    from nfetc_core.crawl import ReadOptions
    from nfetc_core.supervision.labeller import LabelPlan

_FILE = click.Path(exists=True, path_type=Path)


@click.command("label")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--lake", metavar="DIR", help="Label this lake's stored documents.")
@date_option("--from", "first", help="The lake's first crawl date to label.")
@date_option("--to", "last", help="Its last.")
@click.option("--labelled", multiple=True, type=_FILE, help="Partly labelled or linked sentences to label further.")
@click.option("--out", metavar="DIR", help="Where the examples go: a folder of parts, or a .jsonl file.")
@click.option("--kb", multiple=True, type=_FILE, help="Names with types or definitions: CSV, JSON, or a folder.")
@click.option("--teacher", metavar="M", help="A model whose answers become labels.")
@click.option(
    "--source",
    "sources",
    multiple=True,
    type=click.Choice(["kb", "definitions", "head-words", "teacher"]),
    help="Default: teacher with --teacher; kb with --kb; and the other two too, if the --kb holds definitions.",
)
@click.option(
    "--map", "maps", multiple=True, type=_FILE, help="Turns the knowledge base's types, or nouns, into yours."
)
@click.option("--parser", default="en_core_web_lg", help="The spaCy model for definitions and head words.")
@click.option("--parse-share", default=1.0, type=click.FloatRange(0, 1), help="Of sentences, for head words.")
@click.option("--min-score", default=0.5, type=click.FloatRange(0, 1), help="The teacher labels no less sure a type.")
@click.option("--gold", multiple=True, type=_FILE, help="Report each source's precision on this labelled file.")
@click.option("--gold-map", type=_FILE, help="Turns the gold files' types into yours.")
@reading_options
@master_option
@task_device_option
@json_option
def command(
    *,
    inputs: tuple[str, ...],
    lake: str | None,
    first: dt.date | None,
    last: dt.date | None,
    labelled: tuple[Path, ...],
    out: str | None,
    teacher: str | None,
    gold: tuple[Path, ...],
    gold_map: Path | None,
    options: ReadOptions,
    master: str | None,
    device: str,
    as_json: bool,
    **choices: Any,
) -> None:
    """Make training examples from raw text.

    INPUT is anything that `nfetc run` reads. Each example names its source, and `nfetc train` reads the result.
    """
    has_text = bool(inputs or lake or labelled)
    if has_text != bool(out) or not (has_text or gold):
        raise click.UsageError("Give text to label (INPUT, --lake or --labelled) and --out, or give --gold.")
    if (first or last) and not lake:
        raise click.UsageError("--from and --to choose among the dates of a --lake.")
    plan = _plan(has_teacher=teacher is not None, **choices)
    report: dict[str, Any] = {"precision": _precision(plan, teacher, gold, gold_map, device)} if gold else {}
    if out:
        from nfetc_core.crawl import storage
        from nfetc_jobs.input_files import list_for_executors

        out = storage.normalise(out)
        files = list_for_executors(inputs, format=options.format, lake=lake).files
        read = [file.uri for file in files] + [storage.normalise(path) for path in (*labelled, *gold, *choices["kb"])]
        if any(f"{name}/".startswith(f"{out}/") for name in read):
            raise click.UsageError(
                "--out holds an input, which it would replace. Choose a place apart from the inputs."
            )
        with spark_session(master, paths=[out, lake or "", *inputs]) as spark:
            from nfetc_jobs import labelling
            from nfetc_jobs.export.targets import TextTarget
            from nfetc_jobs.lake import Lake
            from nfetc_udfs.worker_model import ship_model

            target = TextTarget(out)
            parts = [labelling.texts_of_files(spark, files, options)] if files else []
            parts += [labelling.texts_of_nights(Lake(spark, lake), first, last)] if lake else []
            parts += [labelling.texts_of_examples(spark, labelled)] if labelled else []
            model = ship_model(spark, teacher, device=device, mentions="named", min_score=0)
            report |= labelling.write_labels(parts, target, model=model, plan=plan)
    click.echo(json.dumps(report) if as_json else "\n".join(_describe(report)))


def _plan(
    *, has_teacher: bool, kb: tuple[Path, ...], sources: tuple[str, ...], maps: tuple[Path, ...], **settings: Any
) -> LabelPlan:
    from nfetc_core.datasets.type_files import read_type_map
    from nfetc_core.supervision.knowledge import KnowledgeBase
    from nfetc_core.supervision.labeller import DEFINITIONS, HEAD_WORDS, KB, TEACHER, LabelPlan

    knowledge = KnowledgeBase.read(kb)
    has_definitions = bool(knowledge.definitions)
    ready = {KB: bool(knowledge.types), DEFINITIONS: has_definitions, HEAD_WORDS: has_definitions, TEACHER: has_teacher}
    needs = {KB: "a --kb with types", DEFINITIONS: "a --kb with definitions", TEACHER: "--teacher"}
    for source in sources:
        if source in needs and not ready[source]:
            raise click.UsageError(f"--source {source} needs {needs[source]}.")
    sources = tuple(dict.fromkeys(sources)) or tuple(source for source in ready if ready[source])
    if not sources:
        raise click.UsageError("Name a source of labels: --kb, --teacher or --source head-words.")
    type_map = {old: new for path in maps for old, new in read_type_map(path).items()}
    return LabelPlan(sources=sources, knowledge=knowledge, type_map=type_map, **settings)


def _precision(
    plan: LabelPlan, teacher: str | None, gold: tuple[Path, ...], gold_map: Path | None, device: str
) -> dict[str, Any]:
    from nfetc_core import Typer
    from nfetc_core.datasets import read_examples
    from nfetc_core.datasets.type_files import read_type_map, translate
    from nfetc_core.supervision.labeller import Labeller
    from nfetc_core.supervision.precision import measure_precision

    labeller = Labeller(plan, Typer.load(teacher, device, min_score=0))
    renaming = read_type_map(gold_map) if gold_map else {}
    return {
        str(path): measure_precision(labeller, [translate(example, renaming) for example in read_examples(path)])
        for path in gold
    }


def _describe(report: dict[str, Any]) -> list[str]:
    lines = []
    if "sources" in report:
        skipped = "".join(f", {count:,} {status.replace('_', ' ')}" for status, count in report["skipped"].items())
        lines.append(f"{report['texts']:,} texts labelled{skipped}")
        lines += [
            f"{s}: {n['mentions']:,} mentions in {n['sentences']:,} sentences" for s, n in report["sources"].items()
        ]
    for path, sources in report.get("precision", {}).items():
        for source, n in sources.items():
            verdict = (
                f"{n['root_precision']}% right at the root, {n['type_precision']}% in full"
                if n["judged"]
                else "use --map"
            )
            lines.append(f"{source} on {path}: {n['judged']:,} of {n['mentions']:,} labels judged; {verdict}")
    return lines
