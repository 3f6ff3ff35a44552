import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from nfetc_core.crawl import ReadOptions
from nfetc_core.crawl.listing import list_inputs
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.locks import lease
from nfetc_jobs.lake.night import run_night
from nfetc_jobs.lake.pins import ModelChooser, ModelRequest
from tests.command_line import nfetc
from tests.jobs.lake import dying_run
from tests.jobs.lake.nights import DATE, GATES, MERKEL, MESSI, Tables, write_jsonl

COMMITS = ["records", "mentions", "documents", "quarantine", "runs"]
ORIGINAL = [{"id": "kept", "text": MERKEL}, {"id": "edited", "text": GATES}, {"id": "gone", "text": MESSI}]
REPLACEMENT = [ORIGINAL[0], {"id": "edited", "text": MESSI}, {"id": "new", "text": GATES}, "{"]


@pytest.fixture(scope="module")
def replacement(empty_lake, tmp_path_factory):
    """A feed that has been replaced, the lake before the run that finds this out, and the rows after it."""
    folder = tmp_path_factory.mktemp("replacement")
    clean = Tables(shutil.copytree(empty_lake, folder / "clean"))
    clean.run(write_jsonl(folder / "feed.jsonl", *ORIGINAL))
    before = shutil.copytree(clean.path, folder / "before")
    clean.run(write_jsonl(folder / "feed.jsonl", *REPLACEMENT))
    return folder / "feed.jsonl", before, clean.visible()


def kill_and_rerun(replacement, tmp_path, kill):
    feed, before, clean = replacement
    lake = Tables(shutil.copytree(before, tmp_path / "lake"))
    old = lake.rows("mentions")
    kill(["run", str(feed), "--lake", str(lake.path), "--date", DATE])
    assert lake.rows("mentions") in (old, clean["mentions"])
    lake.run(feed)
    assert lake.visible() == clean


def stop_in_this_process(commits, arguments):
    with pytest.MonkeyPatch.context() as patch:
        dying_run.die_after(commits, lambda: sys.exit(9), patch.setattr)
        nfetc(*arguments, exit_code=9)


@pytest.mark.parametrize("last", ["records", "documents"])
def test_a_run_stopped_between_commits_is_finished_by_a_rerun(replacement, tmp_path, last):
    kill_and_rerun(replacement, tmp_path, lambda arguments: stop_in_this_process(COMMITS.index(last) + 1, arguments))


@pytest.mark.parametrize("last", [pytest.param(t, marks=[] if t == "mentions" else pytest.mark.slow) for t in COMMITS])
def test_a_driver_killed_after_any_commit_is_finished_by_a_rerun(replacement, tmp_path, last):
    def kill(arguments):
        command = [sys.executable, dying_run.__file__, str(COMMITS.index(last) + 1), *arguments]
        assert subprocess.run(command, start_new_session=True).returncode == -signal.SIGKILL

    kill_and_rerun(replacement, tmp_path, kill)


def test_a_rerun_on_other_files_undoes_what_a_killed_run_published(replacement, tmp_path, starter):
    feed, before, _ = replacement
    lake = Tables(shutil.copytree(before, tmp_path / "lake"))
    stop_in_this_process(2, ["run", feed, "--lake", lake.path, "--date", DATE])
    assert "cut short" in lake.command("status")["nights"][0]["flags"][0]

    lake.run(write_jsonl(tmp_path / "late.jsonl", {"id": "late", "text": GATES}))

    assert lake.texts().keys() == {"kept", "edited", "gone", "late"}
    lake.assert_typed_by(starter)


def test_a_python_worker_killed_while_typing_costs_nothing(lake, crawl, starter, tmp_path, monkeypatch):
    def type_then_die(model, batches):
        from nfetc_udfs.mentions import _type_documents  # the worker's own, which is not patched

        for found in _type_documents(model, batches):
            yield found
            if not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr("nfetc_udfs.mentions._type_documents", type_then_die)
    lake.run(write_jsonl(crawl / "a.jsonl", *ORIGINAL))

    assert (tmp_path / "killed").exists()
    assert len(lake.texts()) == 3
    lake.assert_typed_by(starter)


def test_runs_at_once_all_succeed_and_double_nothing(spark, tmp_path, crawl, starter):
    lake = Tables(tmp_path / "lake")
    files = list_inputs([str(write_jsonl(crawl / "a.jsonl", *ORIGINAL))]).files

    def run(day):
        models = ModelChooser(ModelRequest())
        return run_night(Lake(spark, lake.path), date(2024, 3, day), files, models=models, options=ReadOptions())

    with ThreadPoolExecutor(3) as pool:
        summaries = list(pool.map(run, [1, 1, 2]))

    assert sorted(summary["typed"] for summary in summaries) == [0, 3, 3]
    for day in (DATE, "2024-03-02"):
        assert len(lake.texts(day)) == 3
        lake.assert_typed_by(starter, day)


def test_a_lease_admits_one_writer_at_a_time_and_outlives_no_dead_one(tmp_path):
    (tmp_path / "left-by-a-killed-run").touch()
    inside, seen = [], []

    def write(_):
        with lease(str(tmp_path), seconds=1):
            inside.append(None)
            time.sleep(0.05)
            seen.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert seen == [1, 1, 1, 1]
