"""Running `nfetc` in the test's own process, where it shares the test's Spark."""

import json

from click.testing import CliRunner

from nfetc_jobs.cli import main


def nfetc(*arguments, exit_code=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def nfetc_json(command, *arguments, exit_code=0):
    return json.loads(nfetc(command, "--json", *arguments, exit_code=exit_code).stdout)
