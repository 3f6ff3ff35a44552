"""The files that a Spark command is to read."""

from collections.abc import Iterable

from nfetc_core.crawl import storage
from nfetc_core.crawl.listing import Listing, list_inputs
from nfetc_core.errors import NfetcError
from nfetc_jobs import summaries


def list_for_executors(inputs: Iterable[str], *, format: str | None, lake: str | None) -> Listing:
    """Leaves out the lake, and warns of files that it cannot read."""
    listing = list_inputs(inputs, format=format, exclude=lake and storage.normalise(lake))
    summaries.warn_of_ignored(listing.ignored)
    if stream := next((file for file in listing.files if not file.fingerprint), None):
        raise NfetcError(f"{stream.uri} is a stream, which executors cannot open. Save it to a file first.")
    return listing
