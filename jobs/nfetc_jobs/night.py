"""One crawl date, as the jobs downstream of the lake read it."""

import datetime as dt

from pyspark.sql import DataFrame

from nfetc_core.errors import NfetcError
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.locks import is_unfinished


def read_night(lake: Lake, date: dt.date) -> tuple[DataFrame, DataFrame]:
    """The date's documents and mentions. A date that was never run is an error, not an empty result."""
    documents = lake.read("documents", date)
    if is_unfinished(lake, date):  # Its mentions may not be those of its documents.
        raise NfetcError(f"A run of {date} is in progress or was cut short. Let it finish, or run it again.")
    if documents.isEmpty():
        raise NfetcError(f"{lake.root} has no documents of {date}. `nfetc status` lists the dates that it has.")
    return documents, lake.read("mentions", date)
