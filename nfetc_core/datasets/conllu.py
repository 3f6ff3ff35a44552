"""CoNLL-U with nested entity brackets, as in GUM. A mention's kind is its head word's part of speech."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from nfetc_core.datasets.checks import checked, located
from nfetc_core.datasets.conll import blocks
from nfetc_core.datasets.files import Lines
from nfetc_core.records import Example, Mention

_ENTITY_FIELD = re.compile(r"(?:^|\|)Entity=([^|]+)")
_BRACKET = re.compile(r"\((?P<opened>[^-()]+)-(?P<type>[^-()]+)(?P<rest>[^()]*)(?P<closed>\))?|(?P<ending>[^()]+)\)")
_FIELDS_BEFORE_LINK = 6  # counted from the type
_KIND_BY_TAG = {"PROPN": "named", "PRON": "pronoun"}


def read_conllu(path: Path, lines: Lines) -> Iterator[Example]:
    for block in blocks(lines):
        rows = [line.split("\t") for _, line in block if line.split("\t")[0].isdigit()]
        if rows:
            with located(path, block[0][0]):
                example = checked([row[1] for row in rows], _mentions(rows), exhaustive=True)
            yield example


def _mentions(rows: list[list[str]]) -> list[Mention]:
    opened: dict[str, list[tuple[int, str, str | None]]] = {}
    mentions = []
    for position, row in enumerate(rows):
        for bracket in _BRACKET.finditer("".join(_ENTITY_FIELD.findall(row[9]))):
            entity = bracket["opened"] or bracket["ending"]
            if bracket["opened"]:
                link = unquote("-".join(bracket["rest"].split("-")[_FIELDS_BEFORE_LINK:])) or None
                opened.setdefault(entity, []).append((position, bracket["type"], link))
            if (bracket["closed"] or bracket["ending"]) and opened.get(entity):
                start, name, link = opened[entity].pop()
                outward = [at for at in range(start, position + 1) if not start < int(rows[at][6]) <= position + 1]
                head = min(outward, key=lambda at: rows[at][3] in ("PUNCT", "ADP", "DET", "PART", "CCONJ"))
                kind = _KIND_BY_TAG.get(rows[head][3], "nominal")
                mentions.append(Mention(start, position + 1, (f"/{name}",), kind, head, link))
    return sorted(mentions, key=lambda mention: (mention.start, -mention.end))
