import shutil

import nfetc_conf
from nfetc_core import Typer
from nfetc_jobs.lake import Lake
from tests.command_line import nfetc
from tests.jobs.lake.nights import DATE, GATES, MERKEL, write_jsonl

NEXT = "2024-03-02"


def test_a_model_folder_replaced_in_mid_run_types_nothing_under_the_old_name(
    lake, crawl, tiny_bundle, tmp_path, monkeypatch
):
    folder, append = shutil.copytree(tiny_bundle, tmp_path / "model"), Lake.append

    def replace_the_model_too(self, table, rows):
        shutil.copytree(nfetc_conf.STARTER, folder, dirs_exist_ok=True)
        append(self, table, rows)

    monkeypatch.setattr(Lake, "append", replace_the_model_too)
    assert "was replaced" in lake.refused(write_jsonl(crawl / "a.jsonl", {"text": MERKEL}), "--model", folder)
    assert lake.rows("mentions") == []


def test_a_date_keeps_its_model_until_a_backfill_which_can_be_resumed(lake, crawl, tiny_bundle, monkeypatch):
    tiny = Typer.load(tiny_bundle, device="cpu", threads=1, min_score=0.3)
    first = write_jsonl(crawl / "a.jsonl", {"id": "1", "text": MERKEL})
    late = write_jsonl(crawl / "b.jsonl", {"id": "2", "text": GATES})
    lake.run(first, "--model", tiny_bundle, "--min-score", 0.3)
    lake.run(first, "--model", tiny_bundle, "--min-score", 0.3, date=NEXT)

    for other in (["--model", "starter"], ["--mentions", "all"], ["--min-score", 0.9]):
        assert f"nfetc backfill --from {DATE}" in lake.refused(late, *other)
    lake.run(late)
    assert lake.run(late, "--model", "starter", "--keep-model")["model_digest"] == tiny.digest
    assert (lake.texts(), lake.texts(NEXT)) == ({"1": MERKEL, "2": GATES}, {"1": MERKEL})
    lake.assert_typed_by(tiny)

    for path in (first, late):
        path.unlink()
    documents = lake.table("documents").version()
    backfill = ["backfill", "--from", "2024-01-01", "--to", NEXT, "--model", "starter"]
    append = Lake.append

    def die_before_recording_the_second_date(self, table, rows):
        if table == "runs" and str(rows.first().crawl_date) == NEXT:
            raise SystemExit(9)
        append(self, table, rows)

    with monkeypatch.context() as patch:
        patch.setattr(Lake, "append", die_before_recording_the_second_date)
        nfetc(*backfill, "--lake", lake.path, exit_code=9)
    resumed = lake.command(*backfill)

    assert resumed["already_done"] == [DATE]
    assert [night["crawl_date"] for night in resumed["retyped"]] == [NEXT]
    for date in (DATE, NEXT):
        lake.assert_typed_by(Typer.load(device="cpu", threads=1, min_score=0.3), date)
    assert lake.table("documents").version() == documents
    assert lake.command(*backfill)["retyped"] == []
