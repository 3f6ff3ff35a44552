"""Timing, peak memory, and the table that they go in."""

import multiprocessing
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import psutil

HEADER = "| What | Words | Seconds | Words/s | Peak MB | Note |\n|---|---:|---:|---:|---|---|"
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    scale: float

    def words(self, full: int) -> int:
        return max(int(full * self.scale), 200)


@dataclass
class Row:
    name: str
    words: int = 0
    seconds: float = 0.0
    megabytes: Counter[str] = field(default_factory=Counter)  # of the largest process of each kind
    note: str = ""

    @property
    def speed(self) -> float:
        return self.words / self.seconds

    def __str__(self) -> str:
        memory = ", ".join(f"{kind} {size:,}" for kind, size in sorted(self.megabytes.items()))
        words, speed = (f"{self.words:,}", f"{self.speed:,.0f}") if self.words else ("", "")
        return f"| {self.name} | {words} | {self.seconds:.3g} | {speed} | {memory} | {self.note} |"


@contextmanager
def measured(name: str, words: int = 0) -> Iterator[Row]:
    """Times the block, and watches the memory of this process and all that it started."""
    row, done = Row(name, words), threading.Event()

    def watch() -> None:
        while True:
            finished = done.wait(0.5)
            for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
                with suppress(psutil.Error):
                    is_worker = "pyspark.daemon" in process.cmdline()
                    kind = "JVM" if Path(process.exe()).name == "java" else "worker" if is_worker else "Python"
                    row.megabytes[kind] = max(row.megabytes[kind], process.memory_info().rss // 10**6)
            if finished:
                return

    watcher, started = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield row
    finally:
        row.seconds = time.perf_counter() - started
        done.set()
        watcher.join()


def fastest(name: str, words: int, job: Callable[[], object], *, repeats: int = 3) -> Row:
    rows = []
    for _ in range(repeats):
        with measured(name, words) as row:
            job()
        rows.append(row)
    return min(rows, key=lambda row: row.seconds)


def in_new_process(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """So that one case's memory is not counted against the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_nfetc(*arguments: object, stdin: str = "", stdout: int = subprocess.PIPE) -> str:
    command = [sys.executable, "-m", "nfetc_jobs", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
