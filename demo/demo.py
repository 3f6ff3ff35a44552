"""`make demo`: register the starter, type the sample articles into Delta, and read them back."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from deltalake import DeltaTable
from rich.console import Console

from nfetc_core.highlight import terminal_text

ARTICLES = os.path.relpath(Path(__file__).with_name("articles.jsonl"))
DATE = "2025-03-14"
console = Console(highlight=False, markup=False)


def nfetc(*arguments: str, capture: bool = False) -> str:
    console.print(f"\n$ nfetc {shlex.join(arguments)}", style="bold", soft_wrap=True)
    command = [sys.executable, "-m", "nfetc_jobs", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE if capture else None, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lake = folder / "lake"
    # A registry of its own, so that a demo never adds versions to a real one.
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder.resolve()}/mlflow.db"

    uri = json.loads(nfetc("register", "starter", "--json", capture=True))["uri"]
    console.print(f"Registered as {uri} in {os.environ['MLFLOW_TRACKING_URI']}", soft_wrap=True)
    nfetc("run", ARTICLES, "--lake", str(lake), "--date", DATE, "--model", uri)

    console.print(f"\nRead back from the Delta tables in {lake}:", style="bold", soft_wrap=True)
    documents, mentions = (
        DeltaTable(lake / table).to_pyarrow_table(engine="datafusion").to_pylist()
        for table in ("documents", "mentions")
    )
    for document in sorted(documents, key=lambda row: row["doc_id"])[:3]:
        console.print()
        console.print(terminal_text(document, [row for row in mentions if row["doc_id"] == document["doc_id"]]))

    report = ["nfetc", "report", "--lake", str(lake), "--date", DATE, "--out", str(folder / "report.html")]
    console.print(f"\nSee all {len(documents)} articles in a page: .venv/bin/{shlex.join(report)}", soft_wrap=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
