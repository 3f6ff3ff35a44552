import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nfetc_jobs.gate.policy import Policy
from nfetc_jobs.options import json_option

if TYPE_CHECKING:
    from nfetc_jobs.gate.promotion import Verdict

POINTS = click.FloatRange(0, 100)


@click.command("promote")
@click.argument("version", type=click.IntRange(min=1))
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Labelled sentences that neither model was trained on.",
)
@click.option(
    "--metric",
    type=click.Choice(["strict", "f1"]),
    default=Policy.metric,
    help="A mention's score: all its types right, or their F1, which suits ultra-fine types.",
)
@click.option("--floor", type=POINTS, default=Policy.floor, help="The least score and share found, with no champion.")
@click.option("--max-drop", type=POINTS, default=Policy.max_drop, help="Points a root type or the detector may lose.")
@click.option(
    "--min-root-mentions",
    type=click.IntRange(min=1),
    default=Policy.min_root_mentions,
    help="Mentions that a root type needs to be judged.",
)
@click.option("--min-speed", type=click.FloatRange(min=0), default=Policy.min_speed, help="Words/s on one thread.")
@click.option(
    "--require-type",
    "required_types",
    multiple=True,
    metavar="TYPE",
    help="A type that consumers rely on; repeatable. Default: all of the champion's.",
)
@click.option("--device", default="cpu", help="Where to measure: cpu, cuda or cuda:N.")
@json_option
def command(version: int, data: Path, device: str, as_json: bool, **policy: Any) -> None:
    """Make VERSION the champion, if it beats the present one. A refusal exits 3."""
    from nfetc_jobs.gate.promotion import Refused, promote

    verdict = promote(str(version), data, Policy(**policy), device=device)
    if as_json:
        click.echo(json.dumps(asdict(verdict)))
    elif verdict.checks:
        _print_comparison(verdict)
    if verdict.reasons:
        raise Refused(f"Version {version} is refused: {'; '.join(verdict.reasons)}.")
    if not as_json:
        click.echo(f"Version {version} is {'now' if verdict.checks else 'already'} @champion.")


def _print_comparison(verdict: "Verdict") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    champion = f"champion ({verdict.compared_with or 'none'})"
    scores = [Column(header, justify="right") for header in (f"version {verdict.version}", champion)]
    table = Table("check", *scores, "rule", "", box=box.SIMPLE_HEAD)
    for check in verdict.checks:
        values = [
            "" if x is None else f"{x:,}" if isinstance(x, int) else f"{x:.1f}"
            for x in (check.candidate, check.champion)
        ]
        table.add_row(check.name, *values, check.rule, Text("pass", "green") if check.passed else Text("FAIL", "red"))
    Console(markup=False).print(table)
