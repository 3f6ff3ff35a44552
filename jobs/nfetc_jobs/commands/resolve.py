import json

import click

from nfetc_jobs.options import json_option


@click.command("resolve")
@click.argument("model", metavar="M", default="models:/nfetc@champion")
@json_option
def command(model: str, as_json: bool) -> None:
    """Print the version that an alias names now, after checking its bundle.

    Give the result to --model, and later steps use that version even if the alias moves. M defaults to the champion.
    """
    from nfetc_jobs.registry.resolve import pin_uri, resolve_model

    uri = pin_uri(model)
    resolved = resolve_model(uri)
    click.echo(
        json.dumps({"uri": uri, "model_version": resolved.version, "digest": resolved.digest}) if as_json else uri
    )
