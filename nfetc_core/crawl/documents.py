"""The documents of some files, without Spark, by the same rules as `nfetc run`."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO

from nfetc_core.crawl.identity import Claim, judge
from nfetc_core.crawl.listing import DELTA, list_inputs
from nfetc_core.crawl.reading import read_file
from nfetc_core.crawl.records import ReadOptions
from nfetc_core.errors import NfetcError


@dataclass
class Tally:
    """What became of the records."""

    outcomes: Counter[str] = field(default_factory=Counter)
    problems: dict[str, str] = field(default_factory=dict)
    """Each thing that was wrong with a record, with the first place where it occurred."""
    ignored_files: list[str] = field(default_factory=list)


def read_documents(
    inputs: Iterable[str], options: ReadOptions | None = None, *, tally: Tally | None = None
) -> Iterator[dict[str, str | None]]:
    """The `doc_id`, `title`, `text` and `url` of each document to be typed. `tally` is complete on return."""
    options, tally = options or ReadOptions(), tally or Tally()
    files, tally.ignored_files = list_inputs(inputs, format=options.format)
    claims: list[Claim] = []
    # The last record can supersede the first, so texts wait on disk until all are read.
    spool = SpooledTemporaryFile(max_size=16 << 20)  # noqa: SIM115
    for file in files:
        if file.format == DELTA:
            raise NfetcError(f"{file.uri} is a Delta table, which only `nfetc run` reads.")
        for record in read_file(file.uri, file.format, options):
            if record.reason:
                tally.problems.setdefault(record.reason, f"{file.uri}:{record.line}")
            claims.append(Claim(record.status, record.record_id, record.variant_id, record.text_hash, record.date))
            pickle.dump({"title": record.title, "text": record.text, "url": record.url}, spool)
    return _read_back(spool, _name_documents(claims, tally), records=len(claims))


def _read_back(spool: IO[bytes], doc_ids: dict[int, str | None], *, records: int) -> Iterator[dict[str, str | None]]:
    with spool:
        spool.seek(0)
        for index in range(records):
            document = pickle.load(spool)
            if index in doc_ids:
                yield {"doc_id": doc_ids[index]} | document


def _name_documents(claims: list[Claim], tally: Tally) -> dict[int, str | None]:
    indices_by_id = defaultdict(list)
    for index, claim in enumerate(claims):
        indices_by_id[claim.record_id].append(index)
    doc_ids = {}
    for indices in indices_by_id.values():
        for index, verdict in zip(indices, judge([claims[index] for index in indices]), strict=True):
            tally.outcomes[verdict.outcome] += 1
            if verdict.outcome == "typed":
                doc_ids[index] = verdict.doc_id
    return doc_ids
