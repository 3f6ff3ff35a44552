"""Decides which of the records that share an id are documents, and what each is called."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

from nfetc_core.crawl.records import Status

DUPLICATE = "duplicate"
SUPERSEDED = "superseded"
OUTCOMES = ("typed", DUPLICATE, SUPERSEDED, "skipped", "quarantined", "forgotten")
"""Each record that is read ends as exactly one of these."""

OUTCOME_OF_STATUS: dict[str, str] = {
    Status.TYPED: "typed",
    Status.NOT_ENGLISH: "skipped",
    Status.NO_TEXT: "skipped",
    Status.QUARANTINED: "quarantined",
    Status.FORGOTTEN: "forgotten",
}
_UNDATED = dt.datetime.min.replace(tzinfo=dt.UTC)


class Claim(NamedTuple):
    """As much of a record as identity depends on."""

    status: str
    record_id: str | None
    variant_id: str | None
    text_hash: str | None
    date: dt.datetime | None


class Verdict(NamedTuple):
    outcome: str
    doc_id: str | None
    """Set when the record is stored as a document."""


def judge(claims: Sequence[Claim]) -> list[Verdict]:
    """A verdict for each record of one id, given in order of arrival.

    Records of one URL are one story, whose newest text wins. The first story keeps the plain id, so that a late
    file never renames a document. Forgotten records keep their place for the same reason.
    """
    newest: dict[str, Claim] = {}
    for claim in claims:
        if claim.variant_id is not None:
            best = newest.get(claim.variant_id, claim)
            newest[claim.variant_id] = claim if (claim.date or _UNDATED) >= (best.date or _UNDATED) else best
    first_story = next(iter(newest), None)
    # A text that several stories hold belongs to the first of them.
    owners = {claim.text_hash: story for story, claim in reversed(newest.items())}

    verdicts = []
    seen: set[tuple[str, str | None]] = set()
    for claim in claims:
        story, outcome, doc_id = claim.variant_id, OUTCOME_OF_STATUS[claim.status], None
        if story is not None and claim.status != Status.FORGOTTEN:
            if (story, claim.text_hash) in seen or owners.get(claim.text_hash, story) != story:
                outcome = DUPLICATE
            elif claim.text_hash != newest[story].text_hash:
                outcome = SUPERSEDED
            else:
                doc_id = claim.record_id if story == first_story else story
            seen.add((story, claim.text_hash))
        verdicts.append(Verdict(outcome, doc_id))
    return verdicts
