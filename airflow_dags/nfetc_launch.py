"""Launching the nfetc command from a task. Every value is one argument; no shell is involved."""

import json
import logging
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from airflow.sdk.exceptions import AirflowFailException

from nfetc_settings import variable

log = logging.getLogger(__name__)

_FIND_MAIN = "import importlib.util as util; print(util.find_spec('nfetc_jobs.__main__').origin)"

Result = dict[str, Any]
"""What a command printed with `--json`."""


class CommandFailed(RuntimeError):
    def __init__(self, reason: str, exit_code: int, result: Result) -> None:
        super().__init__(f"The command exited with {exit_code}. {reason}")
        self.exit_code, self.result = exit_code, result


def options(**values: str | list[str] | None) -> list[str]:
    """`--name=value` for each value given. Joined so, a value that starts with a dash cannot become an option."""
    return [
        f"--{name.replace('_', '-')}={item}"
        for name, value in values.items()
        for item in ([value] if isinstance(value, str) else value or [])
    ]


def nfetc(*arguments: str) -> Result:
    """Run a command on this worker."""
    return _run([_python(), "-m", "nfetc_jobs", *arguments])


def nfetc_on_spark(command: str, *arguments: str) -> Result:
    """Run a command by spark-submit if the variable `nfetc_spark_profile` names a profile, else with Spark embedded."""
    python, profile, master = _python(), variable("spark_profile"), variable("spark_master")
    if profile is None:
        return nfetc(command, *options(master=master), *arguments)
    submit = variable("spark_submit") or str(Path(python).with_name("spark-submit"))
    cluster = ["--properties-file", profile, *(["--master", master] if master else [])]
    main = subprocess.check_output([python, "-c", _FIND_MAIN], text=True).strip()
    return _run([submit, *cluster, main, command, *arguments])


def _python() -> str:
    python = variable("python")
    if python is None:
        raise AirflowFailException("Set the variable 'nfetc_python' to the Python that has nfetc[all] installed.")
    return python


def _run(command: list[str]) -> Result:
    """Copy the command's output to the task's log, and return the JSON in it."""
    environment = os.environ | {"PYSPARK_DRIVER_PYTHON": _python()}
    if tracking_uri := variable("mlflow_tracking_uri"):
        environment["MLFLOW_TRACKING_URI"] = tracking_uri
    log.info("Running %s", shlex.join(command))
    result: Result = {}
    reason = "See the log above."
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,  # A task's own is its line to Airflow.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,  # spark-submit joins them in any case.
        env=environment,
        encoding="utf-8",
        errors="replace",
    )
    try:
        for line in map(str.rstrip, process.stdout or ()):
            log.info("%s", line)
            if line.startswith(("nfetc: ", "Error: ")):
                reason = line
            # Spark can be set to write its log as JSON too.
            elif line.startswith('{"') and not line.startswith('{"ts":'):
                result = json.loads(line)
        exit_code = process.wait()
    finally:
        process.terminate()  # A task that timed out must not leave its job writing beside the retry.
    if exit_code:
        raise CommandFailed(reason, exit_code, result)
    return result
