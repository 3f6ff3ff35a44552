"""Installs into empty environments outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from deltalake import DeltaTable

ROOT = Path(__file__).parents[2]
ARTICLES = ROOT / "demo" / "articles.jsonl"
NIGHT = ["--lake", "lake", "--date", "2025-03-01"]


class Environment:
    def __init__(self, folder):
        self.folder = folder
        uv("venv", "--python", sys.executable, folder / "env")

    def install(self, requirement):
        uv("pip", "install", "--python", self.folder / "env", "-c", ROOT / "requirements/constraints.txt", requirement)

    def run(self, program, *arguments, exit_code=0):
        command = [self.folder / "env" / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stderr
        return done

    def typed(self):
        lines = self.run("nfetc", "type", ARTICLES, "--format", "jsonl").stdout.splitlines()
        return places(map(json.loads, lines))

    def stored(self):
        self.run("nfetc", "run", ARTICLES, *NIGHT)
        return places(DeltaTable(self.folder / "lake" / "mentions").to_pyarrow_table(engine="datafusion").to_pylist())


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)


def places(mentions):
    return sorted((row["doc_id"], row["field"], row["start"], row["text"], row["type"]) for row in mentions)


def test_a_wheel_types_by_itself_names_its_missing_extras_and_runs_with_them(tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    environment = Environment(tmp_path)
    environment.install(wheel)
    packages = {path.name for path in tmp_path.glob("env/lib/*/site-packages/*")}
    assert not packages & {"pyspark", "mlflow", "torch", "jobs", "udfs", "conf", "tests"}
    packaged = [
        "nfetc_conf/recipes/tiny.toml",
        "nfetc_core/templates/page.html",
        "nfetc_jobs/report/templates/report.css",
    ]
    assert all(list(tmp_path.glob(f"env/lib/*/site-packages/{name}")) for name in packaged)

    typed = environment.typed()
    assert "Norway" in [text for _, _, _, text, _ in typed]
    for extra, arguments in [
        ("spark", ["run", ARTICLES, *NIGHT]),
        ("spark", ["export", *NIGHT, "--format", "delta", "--out", "pairs"]),
        ("spark", ["report", *NIGHT, "--out", "report.html"]),
        ("mlflow", ["register", "starter"]),
        ("mlflow", ["promote", "1", "--data", ARTICLES]),
        ("mlflow", ["type", ARTICLES, "--model", "models:/nfetc@champion"]),
        ("train", ["train", "tiny"]),
    ]:
        assert f"nfetc[{extra}]" in environment.run("nfetc", *arguments, exit_code=2).stderr

    environment.install(f"{wheel}[spark]")
    assert environment.stored() == typed


@pytest.mark.slow
def test_everything_installs_from_a_git_url(tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"nfetc[all] @ git+{ROOT.as_uri()}")
    assert environment.stored() == environment.typed() != []
    environment.run("nfetc", "train", "tiny", "--out", "bundle")
    assert (tmp_path / "bundle" / "manifest.json").exists()
