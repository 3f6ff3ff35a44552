"""Options shared by the commands that read crawls and write lakes."""

import codecs
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "warc", "html", "text")
_ROLES = ("text", "id", "title", "url", "date")

task_device_option = click.option(
    "--device", default="auto", help="auto (the GPU that Spark gives the task, else the CPU), cpu, cuda or cuda:N."
)


def date_option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(
        *names,
        type=click.DateTime(["%Y-%m-%d"]),
        metavar="YYYY-MM-DD",
        callback=lambda context, parameter, value: value and value.date(),
        **settings,
    )


def if_given(name: str) -> Any:
    """An option's value, or None if it is only the default."""
    context = click.get_current_context()
    return None if context.get_parameter_source(name) is ParameterSource.DEFAULT else context.params[name]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of `ReadOptions`, and passes them on as `options`."""

    @wraps(command)
    def with_options(*, input_format: str | None, encoding: str, date_format: str | None, **others: Any) -> None:
        from nfetc_core.crawl.records import ReadOptions

        try:
            encoding = codecs.lookup(encoding).name
        except LookupError as error:
            raise click.BadParameter(str(error), param_hint="--encoding") from error
        fields = {f"{role}_field": others.pop(f"{role}_field") for role in _ROLES}
        command(
            options=ReadOptions(format=input_format, encoding=encoding, date_format=date_format, **fields), **others
        )

    added = [
        click.option("--input-format", type=click.Choice(FORMATS), help="Default: by each file's extension."),
        click.option("--encoding", default="utf-8", help="Of text, CSV and JSON files."),
        *(
            click.option(f"--{role}-field", metavar="NAME", help=f"The {role}'s field, if its name is unusual.")
            for role in _ROLES
        ),
        click.option("--date-format", metavar="FORMAT", help="Of the records' dates, such as %d/%m/%Y. Default: ISO."),
    ]
    decorated: Callable[..., None] = with_options
    for option in reversed(added):
        decorated = option(decorated)
    return decorated
