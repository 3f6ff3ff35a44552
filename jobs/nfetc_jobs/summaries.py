"""How the lake's commands print their results."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import click


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, default=str))


def echo(line: str, *, err: bool = False) -> None:
    """File names and ids come from the crawl, and must not drive the terminal."""
    from nfetc_core.highlight import printable

    click.echo(printable(line), err=err)


def describe_outcomes(outcomes: Mapping[str, int]) -> str:
    from nfetc_core.crawl.identity import OUTCOMES

    counts = [f"{outcomes[name]:,} {name}" for name in OUTCOMES if outcomes[name] or name in ("typed", "skipped")]
    read = sum(outcomes[name] for name in OUTCOMES)
    return f"{read:,} record{'' if read == 1 else 's'} read: {', '.join(counts)}"


def warn_of_ignored(files: Sequence[str]) -> None:
    from nfetc_core.crawl.listing import HOW_TO_INCLUDE

    if files:
        echo(f"Left out {len(files):,} file(s), such as {files[0]}. {HOW_TO_INCLUDE}", err=True)


def echo_run(summary: Mapping[str, Any]) -> None:
    echo(
        f"{summary['crawl_date']}: {summary['documents']:,} documents, {summary['mentions']:,} mentions, "
        f"{summary['words_per_second']:,} words/s, model {summary['model_version']}"
    )
    unchanged = f"; {summary['files_unchanged']:,} file(s) unchanged since an earlier run"
    echo(describe_outcomes(summary) + (unchanged if summary["files_unchanged"] else ""))
    for problem in summary["problems"]:
        echo(f"{problem['records']:>10,}  first at {problem['first']}: {problem['reason']}")
    for name, count in summary["top_types"].items():
        echo(f"{count:>10,}  {name}")
