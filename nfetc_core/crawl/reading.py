"""One stream of records from a file of any format."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import Any

import pyarrow as pa

from nfetc_core.crawl import columnar, delimited, fields, json_files, pages, warc
from nfetc_core.crawl.language import is_foreign
from nfetc_core.crawl.records import (
    BAD_ENCODING,
    MAX_DOCUMENT_BYTES,
    TOO_LARGE,
    Entry,
    Page,
    ReadOptions,
    Record,
    Status,
    Unreadable,
    is_unicode,
)

READERS: dict[str, Callable[[str, ReadOptions], Iterator[Entry]]] = {
    "jsonl": json_files.read_json_lines,
    "json": json_files.read_json,
    "csv": delimited.read_csv,
    "tsv": delimited.read_tsv,
    "parquet": columnar.read_parquet,
    "warc": warc.read_warc,
    "html": pages.read_html,
    "text": pages.read_text,
}
NO_RECORDS = "the file holds no records"
UNREAD_DATE = "the record was kept without its date, whose form is unknown; give --date-format"
_MAX_LABEL_CHARACTERS = 1 << 16


def read_file(uri: str, format: str, options: ReadOptions) -> Iterator[Record]:
    """Every record of the file. Damage, or having no records at all, is itself reported as one."""
    line = 0
    try:
        for record in to_records(READERS[format](uri, options), options):
            line = record.line
            yield record
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowInvalid) as error:
        cause = str(error).partition("\n")[0][:120]
        yield Record(line + 1, Status.QUARANTINED, f"the file is truncated or damaged from here on: {cause}")
    else:
        if not line:
            yield Record(1, Status.QUARANTINED, NO_RECORDS)


def to_records(entries: Iterable[Entry], options: ReadOptions) -> Iterator[Record]:
    for line, entry in entries:
        record_id, page = _from_fields(entry, options) if isinstance(entry, dict) else (None, entry)
        if isinstance(page, Page):
            yield _to_record(line, record_id, page, options)
        else:
            yield _quarantined(line, record_id, page)


def _from_fields(row: dict[str, Any], options: ReadOptions) -> tuple[str | None, Page | Unreadable]:
    chosen = fields.choose_fields(tuple(row), options)
    if isinstance(chosen, Unreadable):
        # news-please writes a null `text` beside its `maintext`.
        filled = fields.choose_fields(tuple(name for name in row if row[name] is not None), options)
        if isinstance(filled, Unreadable):
            return None, chosen
        chosen = filled
    text, record_id, title, url, date = (fields.first_value(row, names) for names in chosen)
    for role, value in (("id", record_id), ("title", title), ("url", url)):
        if isinstance(value, dict | list):
            return None, Unreadable(f"the {role} is a list or object; name another field with --{role}-field")
    record_id = fields.as_label(record_id)
    if text is not None and not isinstance(text, str):
        return record_id, Unreadable(f"the text is of type {type(text).__name__}, not a string")
    return record_id, Page(text or "", fields.as_label(title), fields.as_label(url), date)


def _to_record(line: int, record_id: str | None, page: Page, options: ReadOptions) -> Record:
    text, title, url, date = page
    try:
        encoded = text.encode()
        f"{record_id}{title}{url}".encode()
    except UnicodeEncodeError:
        return _quarantined(line, record_id, BAD_ENCODING)
    if len(encoded) > MAX_DOCUMENT_BYTES:
        return _quarantined(line, record_id, TOO_LARGE)
    if max(len(record_id or ""), len(url or "")) > _MAX_LABEL_CHARACTERS:
        return _quarantined(line, None, Unreadable(f"the id or URL is over {_MAX_LABEL_CHARACTERS} characters long"))
    has_text = bool(text) and not text.isspace()
    if not has_text and not (title and title.strip()):
        return Record(line, Status.NO_TEXT, record_id=record_id or url)
    text_hash = sha256(encoded).hexdigest()
    # Headlines with no text all share one text, and must not share one id.
    content_hash = text_hash if has_text else sha256(f"{title}".encode()).hexdigest()
    record_id = (record_id if record_id and not record_id.isspace() else url) or content_hash[:32]
    variant_id = f"{record_id}~{(sha256(url.encode()).hexdigest() if url else content_hash)[:12]}"
    status = Status.NOT_ENGLISH if is_foreign(text if has_text else f"{title}") else Status.TYPED
    try:
        time, reason = fields.as_time(date, options.date_format), None
    except (ValueError, OverflowError):
        time, reason = None, UNREAD_DATE
    return Record(line, status, reason, record_id, variant_id, title, text, url, time, text_hash)


def _quarantined(line: int, record_id: str | None, problem: Unreadable) -> Record:
    return Record(line, Status.QUARANTINED, problem.reason, record_id if is_unicode(record_id or "") else None)
