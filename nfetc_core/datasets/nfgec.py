"""NFGEC's TSV: start, end, the sentence, its labels, and features that we ignore."""

import re
from collections.abc import Iterator
from pathlib import Path

from nfetc_core.datasets.checks import checked, clean_labels, located
from nfetc_core.datasets.files import Lines
from nfetc_core.records import Example, Mention

_ROW = re.compile(r" *(-?\d+) *\t *(-?\d+) *\t([^\t]+)\t *(/[^\t]*)")
_SENTENCE_THEN_LABELS = re.compile(r'[^\t]*\t[^\t]*\t[^\t]*\S [^\t]+\t[ "]*/')


def is_nfgec(line: str) -> bool:
    """Even with faulty offsets, so that the row is refused rather than taken for a CoNLL token."""
    return bool(_ROW.match(line) or _SENTENCE_THEN_LABELS.match(line))


def read_nfgec(path: Path, lines: Lines) -> Iterator[Example]:
    for number, line in lines:
        if line.strip() and not line.startswith("#"):
            with located(path, number):
                if not (row := _ROW.match(line)):
                    raise ValueError("expected two whole numbers, a sentence and its labels, with tabs and no quoting.")
                example = checked(row[3].split(), [Mention(int(row[1]), int(row[2]), clean_labels(row[4].split()))])
            yield example
