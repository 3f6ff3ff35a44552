"""Runs the manual's examples.

A fenced block is run if the line before it is `<!-- test -->`, or `<!-- test slow -->` for `make test-slow` alone.
`<!-- file NAME -->` saves a block under that name instead. A page's blocks run in order, in one new folder that holds a
copy of demo/, with an MLflow store of their own. Its Python blocks share their variables.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MARKER = re.compile(r"^<!-- (?:test|file) .*-->$", re.MULTILINE)
BLOCK = re.compile(r"^<!-- (test|test slow|file \S+) -->\n+```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# One interpreter for the page, so that Python blocks share variables and keep their order among the others.
RUNNER = """
import ast, pathlib, subprocess, sys
variables = {"__name__": "__main__"}
for mark, language, code in ast.literal_eval(sys.argv[1]):
    print(code, flush=True)
    if mark.startswith("file "):
        path = pathlib.Path(mark.removeprefix("file "))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code, "utf-8")
    elif language == "python":
        exec(code, variables)
    else:
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
"""
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    for page in PAGES:
        blocks = BLOCK.findall(page.read_text("utf-8"))
        marks = {mark for mark, _, _ in blocks}
        if "test" in marks:
            yield pytest.param([block for block in blocks if block[0] != "test slow"], id=page.name)
        if "test slow" in marks:
            yield pytest.param(blocks, id=f"{page.name}-all", marks=pytest.mark.slow)


@pytest.mark.parametrize("blocks", list(examples()))
def test_the_examples_run(blocks, tmp_path):
    shutil.copytree(ROOT / "demo", tmp_path / "demo")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db",
    }
    command = [sys.executable, "-c", RUNNER, repr(blocks)]
    assert subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_marker_has_its_block_and_every_link_its_file(page):
    text = page.read_text("utf-8")
    assert len(MARKER.findall(text)) == len(BLOCK.findall(text))
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    assert [link for link in links if not (page.parent / link).exists()] == []
