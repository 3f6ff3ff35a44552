"""Reads what crawlers write, as one stream of records."""

from nfetc_core.crawl.documents import Tally, read_documents
from nfetc_core.crawl.records import ReadOptions

__all__ = ["ReadOptions", "Tally", "read_documents"]
