"""The `nfetc` command."""

import importlib
import pkgutil
from typing import Any

import click

from nfetc_core.errors import NfetcError
from nfetc_jobs import commands


class Commands(click.Group):
    """Finds commands in `nfetc_jobs.commands`, and reports a user's mistake without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NfetcError as error:
            click.echo(f"nfetc: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="nfetc")
def main() -> None:
    """Find every entity mention in news text and give it a fine-grained type."""
