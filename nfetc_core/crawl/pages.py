"""Whole-file documents: an HTML page, or plain text."""

import re
from collections.abc import Iterator
from itertools import accumulate

from nfetc_core.crawl.records import MAX_DOCUMENT_BYTES, TOO_LARGE, Entry, Page, ReadOptions, Unreadable
from nfetc_core.crawl.streams import open_decompressed, open_text

# Extraction takes time quadratic in the depth: 8 s at 20,000 levels. Browsers stop at 512.
MAX_HTML_DEPTH = 4000
_CONTAINER_TAG = re.compile(r"<(/?)(?:div|span|font|table|ul|ol|section|article|blockquote|center|b|i)[\s>]", re.I)


def read_text(uri: str, options: ReadOptions) -> Iterator[Entry]:
    with open_text(uri, options.encoding, newline=None) as stream:
        text = stream.read(MAX_DOCUMENT_BYTES + 1).removeprefix("\ufeff")
    if text.strip():
        yield 1, Page(text)


def read_html(uri: str, options: ReadOptions) -> Iterator[Entry]:
    with open_decompressed(uri) as stream:
        page = stream.read(MAX_DOCUMENT_BYTES + 1)
    if page.strip():
        yield 1, extract_article(page, charset=None if options.encoding == "utf-8" else options.encoding)


def extract_article(page: bytes, *, charset: str | None) -> Page | Unreadable:
    """The headline and main text, without menus, captions or comments."""
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding
    from resiliparse.parse.html import HTMLTree

    if len(page) > MAX_DOCUMENT_BYTES:
        return TOO_LARGE
    # UTF-8 comes first: pages often declare something else, and other bytes are almost never valid UTF-8.
    html = bytes_to_str(page, fallback_encodings=[charset or detect_encoding(page, from_html_meta=True) or "cp1252"])
    if html.count("<") > MAX_HTML_DEPTH and _depth(html) > MAX_HTML_DEPTH:
        return Unreadable(f"the page's elements are nested more than {MAX_HTML_DEPTH} deep")
    tree = HTMLTree.parse(html)
    text = extract_plain_text(
        tree,
        main_content=True,
        list_bullets=False,
        alt_texts=False,
        comments=False,
        post_meta=False,
        skip_elements=["h1", "figcaption", "button"],
    )
    # og:title is the headline without the site's name.
    shared = tree.document and tree.document.query_selector('meta[property="og:title"]')
    heading = tree.document and tree.document.query_selector("h1")
    title = (shared and shared.getattr("content")) or tree.title or (heading and heading.text) or ""
    return Page(text, title=" ".join(title.split()) or None)


def _depth(html: str) -> int:
    return max(accumulate(-1 if closing else 1 for closing in _CONTAINER_TAG.findall(html)), default=0)
