"""`make bench`: prints one Markdown table for each section."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from benchmarks.measuring import HEADER, Bench

SECTIONS = ("typer", "nightly", "lake", "families")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--only", choices=SECTIONS, nargs="+", default=SECTIONS)
parser.add_argument("--scale", type=float, default=1.0, help="shrinks or grows every input")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory(prefix="nfetc-bench-") as scratch:
    # Peers get one thread too, and Spark's workers import the peers from here.
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    for section in arguments.only:
        module = importlib.import_module(f"benchmarks.{section}")
        print(f"\n{module.__doc__}\n\n{HEADER}")
        for row in module.measure(Bench(arguments.data.resolve(), Path(scratch), arguments.scale)):
            print(row, flush=True)
