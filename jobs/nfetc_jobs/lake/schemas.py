"""The tables of a lake. docs/tables.md describes each column."""

from dataclasses import dataclass

FORMAT_VERSION = 1
FORMAT_PROPERTY = "nfetc.formatVersion"


@dataclass(frozen=True, kw_only=True)
class Table:
    columns: dict[str, str]
    partitions: tuple[str, ...] = ("crawl_date",)
    change_feed: bool = False

    @property
    def properties(self) -> dict[str, str]:
        return {
            FORMAT_PROPERTY: str(FORMAT_VERSION),
            "delta.enableChangeDataFeed": str(self.change_feed).lower(),
            # Column statistics would keep the start of a forgotten text in the log.
            "delta.dataSkippingNumIndexedCols": "0",
        }


TABLES = {
    "documents": Table(
        change_feed=True,
        columns={
            "doc_id": "string",
            "crawl_date": "date",
            "title": "string",
            "text": "string",
            "url": "string",
            "date": "timestamp",
            "text_hash": "string",
            "words": "bigint",
            "status": "string",
            "record_id": "string",
            "source_file": "string",
        },
    ),
    "mentions": Table(
        change_feed=True,
        columns={
            "mention_id": "string",
            "doc_id": "string",
            "field": "string",
            "start": "int",
            "end": "int",
            "text": "string",
            "kind": "string",
            "type": "string",
            "types": "array<string>",
            "scores": "array<float>",
            "sentence_start": "int",
            "sentence_end": "int",
            "entity": "int",
            "crawl_date": "date",
            "model_version": "string",
        },
    ),
    "quarantine": Table(
        columns={"crawl_date": "date", "file": "string", "line": "bigint", "reason": "string", "doc_id": "string"}
    ),
    "records": Table(
        partitions=("crawl_date", "run_id"),
        columns={
            "crawl_date": "date",
            "run_id": "string",
            "source_file": "string",
            "arrival": "int",
            "position": "bigint",
            "line": "bigint",
            "status": "string",
            "reason": "string",
            "record_id": "string",
            "variant_id": "string",
            "title": "string",
            "text": "string",
            "url": "string",
            "date": "timestamp",
            "text_hash": "string",
            "words": "bigint",
        },
    ),
    "forgotten": Table(
        partitions=(),
        columns={
            "doc_id": "string",
            "variants": "array<string>",
            "spared": "array<string>",
            "forgotten_at": "timestamp",
        },
    ),
    "runs": Table(
        partitions=(),
        columns={
            "run_id": "string",
            "command": "string",
            "crawl_date": "date",
            "sequence": "int",
            "status": "string",
            "error": "string",
            "model": "string",
            "model_version": "string",
            "model_digest": "string",
            "mention_kinds": "string",
            "min_score": "double",
            "started_at": "timestamp",
            "seconds": "double",
            "timings": "map<string,double>",
            "records_read": "bigint",
            "typed": "bigint",
            "duplicate": "bigint",
            "superseded": "bigint",
            "skipped": "bigint",
            "quarantined": "bigint",
            "forgotten": "bigint",
            "words": "bigint",
            "mentions": "bigint",
            "files": "array<struct<path:string,fingerprint:string>>",
        },
    ),
}

# Written by `nfetc export`. It holds sentences, so forgetting and vacuuming cover it.
RELATION_CANDIDATES = "relation_candidates"
