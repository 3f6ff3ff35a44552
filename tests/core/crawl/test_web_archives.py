import gzip
import json
import re
from collections import Counter

import pytest

from nfetc_core.crawl.pages import extract_article
from nfetc_core.crawl.records import MAX_DOCUMENT_BYTES
from tests.core.crawl.archives import ARTICLE, page, response, warc_record


def test_a_page_gives_its_headline_and_article_without_the_furniture(read):
    (record,) = read("a.html", page(title="Talks | Daily", head='<meta property="og:title" content="Talks">'))
    assert (record.title, record.text) == ("Talks", ARTICLE)


def test_responses_are_decoded_as_a_browser_would(read):
    html = page("José Mourinho spoke.")
    packed = gzip.compress(html.encode())
    archive = [
        response(html.encode("cp1252"), headers="Content-Type: text/html; charset=ISO-8859-1"),
        response(page("José Mourinho spoke.", head="<meta charset=windows-1252>").encode("cp1252")),
        response(html, headers="content-type: TEXT/HTML; charset=nonsense"),
        response(html, headers="Content-Type: text/html\r\nContent-Encoding: gzip"),  # the crawler unpacked it
        response(
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed),
            headers="Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked",
        ),
    ]
    assert [record.text for record in read("a.warc", b"".join(archive))] == ["José Mourinho spoke."] * 5


def test_errors_and_images_are_skipped_and_requests_are_not_records(read):
    archive = [
        warc_record("request", b"GET / HTTP/1.1\r\n\r\n"),
        response(page(), status=404),
        response(b"GIF89a", headers="Content-Type: image/gif"),
        response(page(), url="<https://example.com/a>"),
        warc_record("conversion", b"Plain text.", url="https://example.com/b", content_type="text/plain"),
    ]
    records = read("a.warc.gz", b"".join(map(gzip.compress, archive)))
    assert [record.status for record in records] == ["no_text", "no_text", "typed", "typed"]
    assert [(record.record_id, record.text) for record in records[2:]] == [
        ("https://example.com/a", ARTICLE),
        ("https://example.com/b", "Plain text."),
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_archive_cut_anywhere_in_a_record_keeps_the_others_and_is_reported(read, pack):
    whole, last = pack(response(page())) * 2, pack(response(page("Lost for good. " * 5)))
    for kept in range(3, len(last) - 12, 7):
        records = read("a.warc", whole + last[:kept])
        assert [record.text for record in records[:2]] == [ARTICLE] * 2
        assert {record.status for record in records[2:]} == {"quarantined"}, kept


def test_records_after_damage_are_still_read(read):
    first, second = (response(page(), url=f"https://example.com/{name}") for name in "ab")
    records = read("a.warc", first + b"garbage\r\n" + second)
    assert [record.url for record in records] == ["https://example.com/a", None, "https://example.com/b"]


def test_a_compression_bomb_and_endless_nesting_are_quarantined(read):
    bomb = gzip.compress(b"a" * (2 * MAX_DOCUMENT_BYTES), 1)
    archive = response(bomb, headers="Content-Type: text/html\r\nContent-Encoding: gzip") + response("<div>" * 200_000)
    huge, deep, fine = read("a.warc", archive + response(page()))
    assert ("larger than" in huge.reason, "nested" in deep.reason, fine.text) == (True, True, ARTICLE)


def test_extraction_agrees_with_the_gold_articles(shared_data):
    scores = []
    for name, gold in json.loads((shared_data / "html/gold.json").read_text()).items():
        found = extract_article(gzip.decompress((shared_data / f"html/{name}.html.gz").read_bytes()), charset=None)
        ours, theirs = (Counter(re.findall(r"\w+", text)) for text in (found.text, gold["articleBody"]))
        scores.append(2 * (ours & theirs).total() / (ours.total() + theirs.total()))
    assert sum(scores) / len(scores) >= 0.92
