import datetime as dt

import pyarrow.parquet as pq

from tests.jobs.lake.nights import DATE, GATES, MERKEL, MESSI, books, write_jsonl

SECRET = "Zebulon Quartermain of Chicago was acquitted."
ODD_ID = "it's \\ 1') OR true --"


def files_holding(folder, word):
    def content(path):
        return str(pq.ParquetFile(path).read().to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()

    return [path for path in folder.rglob("*") if path.is_file() and word.encode() in content(path)]


def test_a_forgotten_document_leaves_every_table_and_file_and_stays_out(spark, lake, crawl, starter, tiny_bundle):
    secret = {"id": ODD_ID, "url": "https://example.com/1", "title": "Quartermain walks free", "text": SECRET}
    reused_id = {"id": ODD_ID, "url": "https://example.com/2", "text": MESSI}
    older = secret | {"text": f"{SECRET} More soon."}
    lake.run(write_jsonl(crawl / "a.jsonl", older, secret, secret, reused_id, {"id": "2", "text": MERKEL}))
    (reused,) = (doc_id for doc_id, text in lake.texts().items() if text == MESSI)
    candidates = spark.createDataFrame(
        [(doc_id, dt.date.fromisoformat(DATE), text) for doc_id, text in lake.texts().items()],
        "doc_id string, crawl_date date, sentence string",
    )
    writer = candidates.write.format("delta").option("delta.dataSkippingNumIndexedCols", 0)
    writer.save(str(lake.path / "relation_candidates"))

    result = lake.command("forget", ODD_ID, "unborn")

    assert (result["documents"], result["not_found"], result["kept"]) == (1, ["unborn"], [reused])
    assert lake.texts() == {reused: MESSI, "2": MERKEL}
    assert {row["doc_id"] for row in lake.rows("relation_candidates")} == {reused, "2"}
    lake.assert_typed_by(starter)

    edited = secret | {"url": None, "text": f"{SECRET} He left."}
    write_jsonl(crawl / "b.jsonl", edited, {"id": "unborn", "text": SECRET}, {"id": "3", "text": GATES})
    (crawl / "a.jsonl").touch()
    assert books(lake.run(crawl)) == {"typed": 1, "duplicate": 2, "forgotten": 5}
    lake.command("backfill", "--from", DATE, "--to", DATE, "--model", tiny_bundle)
    assert lake.texts() == {reused: MESSI, "2": MERKEL, "3": GATES}
    assert {row["doc_id"] for row in lake.rows("mentions")} <= lake.texts().keys()

    visible = lake.visible()
    assert any("_change_data" in str(path) for path in files_holding(lake.path, "Quartermain"))
    report = lake.command("maintain", "--retain-hours", 0)["tables"]

    assert files_holding(lake.path, "Quartermain") == []
    assert files_holding(lake.path, "Merkel")
    assert lake.visible() == visible
    assert report["documents"]["files_before"] > report["documents"]["files_after"] == 1
    assert len(lake.rows("records")) == 8
