import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clusters.installation import ROOT, Installation
from tests.jobs.lake.nights import DATE, GATES, MERKEL, MESSI, Tables, write_jsonl


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The wheel, in an environment that knows nothing of the checkout and has neither torch nor MLflow."""
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)

    uv("build", "--wheel", "--out-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "-c", ROOT / "requirements/constraints.txt", f"{wheel}[spark]")
    return Installation(folder / "env")


@pytest.fixture(scope="session")
def feed(tmp_path_factory):
    """Enough words for several tasks, and one line for the quarantine."""
    texts = [f"{text} {'and so on ' * 500}" for text in (MERKEL, GATES, MESSI)]
    records = [{"id": number, "title": "News from Oslo", "text": texts[number % 3]} for number in range(200)]
    return write_jsonl(tmp_path_factory.mktemp("crawl") / "feed.jsonl", *records, "{")


@pytest.fixture(scope="session")
def local_rows(installed, feed, tmp_path_factory):
    lake = Tables(tmp_path_factory.mktemp("local"))
    installed.run("nfetc", "run", feed, "--lake", lake.path, "--date", DATE)
    assert len(lake.rows("mentions")) > 400
    return lake.visible()


@pytest.fixture(autouse=True)
def no_cloud_account(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
