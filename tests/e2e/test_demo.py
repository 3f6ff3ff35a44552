import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_a_missing_java_is_explained_in_one_line(tmp_path):
    environment = os.environ | {"JAVA_HOME": str(tmp_path)}
    done = subprocess.run(["make", "demo"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    (explanation,) = [line for line in done.stderr.splitlines() if not line.startswith("make")]
    assert "Java 17" in explanation


@pytest.mark.slow
def test_the_demo_runs_twice_in_a_fresh_clone(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    for _ in range(2):
        output = subprocess.check_output(["make", "demo"], cwd=tmp_path, text=True)
        assert "Norway [/location" in " ".join(output.split())
    assert subprocess.check_output(["git", "status", "--short"], cwd=tmp_path) == b""
