"""WARC archives of HTTP responses, and WET archives of their text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from nfetc_core.crawl.pages import extract_article
from nfetc_core.crawl.records import MAX_DOCUMENT_BYTES, TOO_LARGE, Entry, Page, ReadOptions, Unreadable
from nfetc_core.crawl.streams import open_decompressed

_HTML = ("text/html", "application/xhtml+xml")
_BAD_HEADER = "Invalid WARC header"
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<")


class _Forward:
    """What FastWARC needs of a stream. It hands over what it has, so a cut loses no record before it."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.position = stream, 0

    def read(self, size: int = -1) -> bytes:
        data: bytes = self.stream.read1(size)
        self.position += len(data)
        return data

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = 0) -> int:
        target = offset + self.position * whence
        while self.position < target and self.read(min(target - self.position, 1 << 20)):
            pass
        return self.position

    def close(self) -> None:
        """The stream's owner closes it."""


def read_warc(uri: str, options: ReadOptions) -> Iterator[Entry]:
    number = 0
    try:
        for number, record in enumerate(_records(uri, resynchronise=False), 1):
            yield from _read_record(number, record)
    except OSError as error:
        if _BAD_HEADER not in str(error):
            raise
        yield number + 1, Unreadable("the archive is damaged: a record does not start with a WARC header")
        # FastWARC either stops at damage or passes it in silence. Having reported it, pass it.
        for later, record in islice(enumerate(_records(uri, resynchronise=True), 1), number, None):
            yield from _read_record(later, record)


def _records(uri: str, *, resynchronise: bool) -> Iterator[Any]:
    from fastwarc.warc import ArchiveIterator

    with open_decompressed(uri) as stream:
        yield from ArchiveIterator(_Forward(stream), parse_http=False, quirks_mode=resynchronise, stream_detect=False)


def _read_record(number: int, record: Any) -> Iterator[Entry]:
    """Requests and metadata describe a document and are not one, so they yield nothing unless cut short."""
    kind, length = record.headers.get("WARC-Type"), record.content_length
    media_type = record.headers.get("Content-Type", "").partition(";")[0]
    is_document = kind in ("response", "conversion") or (kind == "resource" and media_type in _HTML)
    block = record.reader.read(length) if is_document and length <= MAX_DOCUMENT_BYTES else b""
    if len(block) + record.reader.consume() < length or "Content-Length" not in record.headers:
        yield number, Unreadable("the archive is truncated: it ends inside a record")
    elif is_document:
        page = TOO_LARGE if length > MAX_DOCUMENT_BYTES else _read_payload(record, block, media_type)
        if isinstance(page, Page):
            url = record.headers.get("WARC-Target-URI", "").strip("<>")  # old Wget adds the brackets
            page = page._replace(url=url or None, date=record.headers.get("WARC-Date"))
        yield number, page


def _read_payload(record: Any, block: bytes, media_type: str) -> Page | Unreadable:
    if not record.is_http:
        if media_type in _HTML:
            return extract_article(block, charset=None)
        return Page(block.decode(errors="surrogateescape")) if media_type == "text/plain" else Page()
    # Some crawlers unpack the body, yet keep the headers that call it packed.
    unpacked = _MARKUP.match(block, block.find(b"\r\n\r\n") + 4)
    try:
        record.set_bytes_content(block)
        record.parse_http(auto_decode="none" if unpacked else "all", quirks_mode=True)
        media_type = record.http_content_type or record.headers.get("WARC-Identified-Payload-Type", "")
        if record.http_headers.status_code != 200 or media_type.lower() not in _HTML:
            return Page()
        body = record.reader.read(MAX_DOCUMENT_BYTES + 1)
    except (OSError, ValueError) as error:
        return Unreadable(f"the HTTP response cannot be decoded: {error}")
    return extract_article(body, charset=record.http_charset)
