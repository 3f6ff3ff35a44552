import json

import click

from nfetc_jobs.options import json_option


@click.command("rollback")
@json_option
def command(as_json: bool) -> None:
    """Give @champion back to the version that held it before. Repeat to go further back."""
    from nfetc_jobs.registry.champion import roll_back

    removed, restored = roll_back()
    message = f"@champion is version {restored} again, in place of {removed}. `nfetc backfill` retypes stored nights."
    click.echo(json.dumps({"champion": restored, "removed": removed}) if as_json else message)
