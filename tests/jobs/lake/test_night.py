import json
import os

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.command_line import nfetc
from tests.jobs.lake.nights import DATE, GATES, GERMAN, MERKEL, MESSI, Tables, books, comparable, write_jsonl

APPEAL = "The striker said she would appeal."


def test_the_books_balance_and_agree_with_nfetc_type(spark, crawl, starter):
    lake = Tables(crawl / "it's a lake")  # made from nothing, and inside its own input
    write_jsonl(
        crawl / "feed.jsonl",
        {"id": "a", "title": "Merkel in Berlin", "text": f"😀 {MERKEL}\r\n"},
        {"id": "a", "text": f"😀 {MERKEL}\r\n"},
        {"id": "copy", "text": f"😀 {MERKEL}\r\n"},
        {"url": "https://example.com/1", "date": "2024-03-01T09:00:00Z", "text": GATES},
        {"url": "https://example.com/1", "date": "2024-03-01T08:00:00Z", "text": MESSI},
        {"id": 7, "text": GATES, "date": "01/03/2024"},
        {"id": 7, "text": MESSI},
        {"id": "de", "text": GERMAN},
        {"id": "blank", "text": " "},
        '{"id": "cut", "text": "Angela',
        '{"id": "surrogate", "text": "\\ud83d"}',
    )
    summary = lake.run(crawl)

    assert books(summary) == {"typed": 5, "duplicate": 1, "superseded": 1, "skipped": 2, "quarantined": 2}
    texts = lake.texts()
    assert (texts["a"], texts["https://example.com/1"], texts["7"]) == (f"😀 {MERKEL}\r\n", GATES, GATES)
    assert [text for doc_id, text in texts.items() if doc_id.startswith("7~")] == [MESSI]
    documents = {row["doc_id"]: row for row in lake.rows("documents")}
    assert documents["de"]["status"] == "not_english"
    assert documents["a"]["text_hash"] == documents["copy"]["text_hash"]
    lake.assert_typed_by(starter)
    mentions = lake.rows("mentions")
    assert all(documents[m["doc_id"]][m["field"]][m["start"] : m["end"]] == m["text"] for m in mentions)
    assert {m["field"] for m in mentions} == {"title", "text"}
    assert summary["mentions"] == len(mentions)
    assert [(row["file"], row["line"]) for row in lake.rows("quarantine")] == [
        (str(crawl / "feed.jsonl"), line) for line in (10, 11)
    ]
    assert [p["first"][-2:] for p in summary["problems"] if "--date-format" in p["reason"]] == [":6"]
    (run,) = lake.rows("runs")
    assert (books(run), run["model_digest"], run["status"]) == (books(summary), starter.digest, "succeeded")

    typed = nfetc("type", crawl / "feed.jsonl")
    lines = pa.Table.from_pylist([json.loads(line) for line in typed.stdout.splitlines()])
    assert comparable(lines.to_pylist()) == comparable(mentions)
    assert "11 records read: 5 typed, 1 duplicate, 1 superseded, 2 skipped, 2 quarantined" in typed.stderr

    versions = lake.versions()
    assert books(lake.run(crawl)) == {}
    assert lake.versions() == versions


def test_a_late_file_adds_only_its_own_documents(lake, crawl, starter):
    write_jsonl(crawl / "b.jsonl", {"id": "1", "text": MERKEL})
    lake.run(crawl)
    first, version = lake.rows("mentions"), lake.table("mentions").version()
    late = write_jsonl(crawl / "a.jsonl", {"id": "1", "text": MERKEL}, {"id": "1", "text": GATES})
    os.utime(late, (0, 0))
    (crawl / "b.jsonl").touch()

    summary = lake.run(crawl)

    assert books(summary) == {"typed": 1, "duplicate": 2}
    assert lake.texts()["1"] == MERKEL
    lake.assert_typed_by(starter)
    changes = pa.table(lake.table("mentions").load_cdf(starting_version=version + 1).read_all()).to_pylist()
    assert {(row["_change_type"], row["doc_id"][:2]) for row in changes} == {("insert", "1~")}
    assert summary["mentions"] == len(changes)
    assert [row for row in lake.rows("mentions") if row["doc_id"] == "1"] == first


def test_a_replaced_file_gives_up_its_documents_and_what_they_hid_comes_back(lake, crawl, starter):
    story = {"id": "story", "url": "https://example.com/story"}
    kept, shared = {"id": "kept", "text": MESSI}, {"id": "shared", "text": GATES}
    feed = write_jsonl(
        crawl / "a.jsonl", kept, shared, {"id": "gone", "text": MERKEL}, story | {"date": 2e9, "text": GATES}, "{"
    )
    write_jsonl(crawl / "b.jsonl", shared, story | {"date": 1e9, "text": MESSI})
    lake.run(crawl)
    assert lake.texts()["story"] == GATES
    version, before = lake.table("mentions").version(), feed.stat()
    write_jsonl(feed, kept, {"id": "new", "text": MERKEL})
    feed.write_text(feed.read_text().ljust(before.st_size))  # the same size and time, as `cp -p` could leave it
    os.utime(feed, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert books(lake.run(feed)) == {"typed": 1, "duplicate": 1}

    assert lake.texts() == {"kept": MESSI, "shared": GATES, "story": MESSI, "new": MERKEL}
    assert lake.rows("quarantine") == []
    lake.assert_typed_by(starter)
    assert lake.table("mentions").version() == version + 1
    changed = pa.table(lake.table("mentions").load_cdf(starting_version=version + 1).read_all())["doc_id"]
    assert set(changed.to_pylist()) == {"gone", "story", "new"}


def test_bad_input_fails_before_it_changes_what_readers_see(lake, crawl):
    feed = write_jsonl(crawl / "a.jsonl", {"id": "1", "text": MERKEL})
    lake.run(feed)
    versions = lake.versions()
    good = write_jsonl(crawl / "b.jsonl", *({"id": f"b{n}", "text": GATES} for n in range(8)), "oops")

    assert "1 of 9 records cannot be read, over the limit of 5%" in lake.refused(good, "--max-quarantined", 0.05)
    assert "no such file" in lake.refused(crawl / "absent.jsonl")
    feed.write_text("")
    assert "is empty" in lake.refused(feed)
    assert "a.jsonl has changed and now holds no readable record" in lake.refused(crawl)
    assert lake.versions() == versions
    assert sorted(run["status"] for run in lake.rows("runs")) == ["failed", "failed", "succeeded"]

    assert books(lake.run(good)) == {"typed": 8, "quarantined": 1}
    assert len(lake.texts()) == 9


def test_a_delta_table_is_an_input_and_a_new_version_replaces_the_old(lake, crawl, starter):
    write_deltalake(crawl, pa.table({"ID": [1, 2], "Story": [MERKEL, GATES]}))
    assert "The columns are 'ID', 'Story'" in lake.refused(crawl)
    lake.run(crawl, "--text-field", "story")
    assert lake.texts() == {"1": MERKEL, "2": GATES}

    write_deltalake(crawl, pa.table({"ID": [1], "Story": [MESSI]}), mode="overwrite")
    lake.run(crawl, "--text-field", "story")
    assert lake.texts() == {"1": MESSI}
    lake.assert_typed_by(starter)


def test_a_bundle_with_no_detector_borrows_the_starters_and_all_mentions_can_be_asked_for(lake, crawl, tmp_path):
    from nfetc_core.training import train_bundle

    feed = write_jsonl(crawl / "a.jsonl", {"id": "named", "text": MERKEL}, {"id": "unnamed", "text": APPEAL})
    lake.run(feed, "--mentions", "all")
    everything = lake.rows("mentions")
    found = {(m["text"], m["kind"]) for m in everything if m["doc_id"] == "unnamed" and "/person" in m["types"]}
    assert found == {("The striker", "nominal"), ("she", "pronoun")}

    overrides = ['model={architecture="paper"}', "training.epochs=1"]
    paper = train_bundle("tiny", out=tmp_path / "paper", overrides=overrides)
    lake.run(feed, "--model", paper, date="2024-03-02")
    borrowed = lake.rows("mentions", "2024-03-02")
    assert sorted(m["text"] for m in borrowed) == sorted(m["text"] for m in everything if m["kind"] == "named") != []
    assert all(m["model_version"].startswith("tiny@") for m in borrowed)


def test_a_newer_format_is_refused(spark, lake, crawl):
    spark.sql(f"ALTER TABLE delta.`{lake.path}/mentions` SET TBLPROPERTIES ('nfetc.formatVersion' = '2')")
    assert "format version 2" in lake.refused(write_jsonl(crawl / "a.jsonl", {"text": MERKEL}))
    assert lake.rows("records") == []


def test_a_gpu_that_was_asked_for_and_is_missing_fails_the_run(lake, crawl):
    torch = pytest.importorskip("torch")
    absent = f"cuda:{torch.cuda.device_count()}"
    message = lake.refused(write_jsonl(crawl / "a.jsonl", {"text": MERKEL}), "--device", absent)
    assert "GPU" in message
    assert "Traceback" not in message
    assert lake.texts(DATE) == {}
