"""The Arrow schema of mentions, shared by `Typer`, the UDFs and the tables."""

import pyarrow as pa

KINDS = ("named", "nominal", "pronoun")
FIELDS = ("title", "text")

MENTION_SCHEMA = pa.schema(
    [
        ("doc_id", pa.string()),
        ("field", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
        ("kind", pa.string()),
        ("type", pa.string()),
        ("types", pa.list_(pa.string())),
        ("scores", pa.list_(pa.float32())),
        ("sentence_start", pa.int32()),
        ("sentence_end", pa.int32()),
        ("entity", pa.int32()),
    ]
)
