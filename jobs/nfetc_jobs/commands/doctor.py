import click

from nfetc_core.errors import NfetcError, require_extra
from nfetc_jobs import summaries
from nfetc_jobs.lake_options import task_device_option
from nfetc_jobs.options import json_option, model_option
from nfetc_jobs.spark import master_option


@click.command()
@click.option("--lake", metavar="DIR", help="Try writing a table here. Default: a temporary folder, if embedded.")
@model_option
@master_option
@task_device_option
@json_option
def command(*, lake: str | None, model: str | None, master: str | None, device: str, as_json: bool) -> None:
    """Check Java, jars, the registry, the workers, their devices and storage."""
    require_extra("spark")
    from nfetc_jobs.checkup import FAILED, Checkup

    findings = []
    for finding in Checkup(master=master, lake=lake, model=model, device=device).findings():
        findings.append(finding)
        if not as_json:
            summaries.echo(f"{finding.status:<8} {finding.check:<9} {finding.detail}")
    failed = [finding.check for finding in findings if finding.status == FAILED]
    if as_json:
        summaries.echo_json({"healthy": not failed, "checks": [finding._asdict() for finding in findings]})
    if failed:
        raise NfetcError(f"These checks failed: {', '.join(failed)}.")
