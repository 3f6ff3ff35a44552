import json

import click

from nfetc_jobs.options import json_option


@click.command("register")
@click.argument("model", metavar="M")
@json_option
def command(model: str, as_json: bool) -> None:
    """Register a bundle in MLflow as the next version of nfetc.

    M is a bundle folder, an MLflow URI or starter. No alias moves: `nfetc promote` does that.
    """
    from nfetc_jobs.registry import MODEL_NAME, register_bundle, resolve_model

    resolved = resolve_model(model)
    version = register_bundle(resolved.path)
    uri = f"models:/{MODEL_NAME}/{version}"
    result = {"version": version, "uri": uri, "digest": resolved.digest}
    click.echo(json.dumps(result) if as_json else f"Registered {resolved.version} as {uri}")
