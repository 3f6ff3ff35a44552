"""CoNLL columns: a token a line, tagged IO, BIO or BIOES, with FIGER's comma-joined labels or plain ones."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from nfetc_core.datasets.checks import checked, clean_labels, located
from nfetc_core.datasets.files import Lines
from nfetc_core.records import Example, Mention

_TAG = re.compile(r"(?:([BIESLU])-)?(.+)")
_COMMENT = re.compile(r"#\s*[\w:. ]+=|# id |-DOCSTART-")


def blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """Runs of lines between blank ones."""
    return (list(block) for filled, block in groupby(lines, lambda numbered: bool(numbered[1].strip())) if filled)


def read_conll(path: Path, lines: Lines) -> Iterator[Example]:
    for block in blocks(lines):
        rows = [(number, _cells(line)) for number, line in block if not _is_comment(line)]
        # Universal NER numbers its tokens, and has further columns after the tag.
        numbered = all(len(cells) > 2 and cells[0] == str(place) for place, (_, cells) in enumerate(rows, 1))
        tokens: list[str] = []
        mentions: list[Mention] = []
        is_open = False
        for number, cells in rows:
            with located(path, number):
                if len(cells) < 2:
                    raise ValueError("expected a token and its tag, separated by a tab or a space.")
                token, tag = cells[1:3] if numbered and len(cells) <= 5 else (cells[numbered], cells[-1])
                if " " in tag.replace(", ", ","):
                    raise ValueError(f"expected a tag such as B-PER or O, not {tag!r}.")
                if not numbered and len(cells) != len(rows[0][1]):
                    raise ValueError(
                        f"this line has {len(cells)} columns, but its sentence began with {len(rows[0][1])}."
                    )
            is_open = tag != "O" and _extend(mentions, len(tokens), tag, is_open)
            tokens.append(token)
        if tokens:
            yield checked(tokens, mentions, exhaustive=True)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t")] if "\t" in line.strip() else line.split()


def _is_comment(line: str) -> bool:
    """ "#" is a token too, but then a tag follows it."""
    return bool(_COMMENT.match(line)) or (line.startswith("# ") and not re.search(r"\s(O|[BIESLU]-\S+|/\S+)\s*$", line))


def _extend(mentions: list[Mention], position: int, tag: str, is_open: bool) -> bool:
    """Add a tagged token to the mentions, and say whether the next token may continue it."""
    prefix, names = _TAG.findall(tag)[0]
    labels = tuple(name if name.startswith("/") else f"/{name}" for name in clean_labels(names.split(",")))
    if is_open and prefix not in ("B", "S", "U") and set(labels) == set(mentions[-1].labels):
        mentions[-1] = Mention(mentions[-1].start, position + 1, labels)
    else:
        mentions.append(Mention(position, position + 1, labels))
    return prefix not in ("E", "S", "L", "U")
