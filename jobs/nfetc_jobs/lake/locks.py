"""Keeps writers apart, and remembers a date whose writer died between two tables."""

import datetime as dt
import fcntl
import random
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError
from nfetc_jobs.lake.tables import Lake

LEASE_SECONDS = 120.0
_WAITING = "Waiting for another nfetc command that is writing to this lake."


@contextmanager
def lock_lake(lake: Lake) -> Iterator[None]:
    """Writers take turns, whatever their dates: on a disk or on S3, two drivers can overwrite each other's commits."""
    with lease(lake.path("_locks")) if storage.is_remote(lake.root) else _flock(lake):
        yield


@contextmanager
def publishing(lake: Lake, date: dt.date) -> Iterator[None]:
    """Leaves a mark unless the block ends well, since no transaction spans two tables."""
    system, path = storage.file_system(lake.path(f"_unfinished/{date}"))
    _touch(system, path)
    yield
    system.delete_file(path)


def is_unfinished(lake: Lake, date: dt.date) -> bool:
    return storage.exists(lake.path(f"_unfinished/{date}"))


@contextmanager
def _flock(lake: Lake) -> Iterator[None]:
    path = Path(lake.path("_lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+")
    except OSError as error:
        raise NfetcError(f"Cannot write to the lake {lake.root}: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(_WAITING, file=sys.stderr)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def lease(folder: str, *, seconds: float = LEASE_SECONDS) -> Iterator[None]:
    """Write a file, then list: of two who do so at once, at least one sees the other and backs off."""
    system, path = storage.file_system(folder)
    mine = f"{path}/{uuid.uuid4().hex}"
    waited = False
    while not _try_lease(system, mine, seconds):
        if not waited:
            print(_WAITING, file=sys.stderr)
        waited = True
        time.sleep(random.uniform(0.01, 0.05) * seconds)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(seconds / 8):
            with suppress(OSError):  # there are seven more chances
                _touch(system, mine)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        system.delete_file(mine)


def _try_lease(system: fs.FileSystem, mine: str, seconds: float) -> bool:
    _touch(system, mine)
    times = {file.path: file.mtime_ns for file in system.get_file_info(fs.FileSelector(mine.rpartition("/")[0]))}
    now = times.pop(mine)  # the store's clock, which all writers share
    if all(then is None or now - then > seconds * 1e9 for then in times.values()):
        return True
    system.delete_file(mine)
    return False


def _touch(system: fs.FileSystem, path: str) -> None:
    if system.type_name != "s3":
        system.create_dir(path.rpartition("/")[0])
    with system.open_output_stream(path) as file:
        file.write(b"nfetc")
