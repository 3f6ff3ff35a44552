"""AFET, open_type and DocRED records, as JSON Lines or as one JSON array."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from nfetc_core.datasets.checks import checked, clean_labels, located
from nfetc_core.datasets.files import Lines
from nfetc_core.datasets.kinds import guess_kind
from nfetc_core.records import Example, Mention

_OPTIONAL = ("kind", "head", "link")


def to_json_line(example: Example) -> bytes:
    """In AFET's form."""
    return orjson.dumps(example)


def read_json_lines(path: Path, lines: Lines) -> Iterator[Example]:
    for number, line in lines:
        if line.strip() and not line.startswith("#"):
            with located(path, number):
                try:
                    examples = from_record(orjson.loads(line))
                except orjson.JSONDecodeError as error:
                    raise ValueError(f"expected one whole JSON record on this line: {error.msg}.") from error
            yield from examples


def read_json_array(path: Path, lines: Lines) -> Iterator[Example]:
    with located(path, "array"):
        records = orjson.loads("\n".join(line for _, line in lines))
    for number, record in enumerate(records, 1):
        with located(path, f"record {number}"):
            examples = from_record(record)
        yield from examples


def from_record(record: dict[str, Any]) -> list[Example]:
    if "tokens" in record:
        return [_afet(record)]
    if "mention_span" in record:
        return [_open_type(record)]
    if "vertexSet" in record:
        return _docred(record)
    raise ValueError(f"expected labelled data, with 'tokens' and 'mentions', but the fields are {list(record)}.")


def _afet(record: dict[str, Any]) -> Example:
    mentions = [
        Mention(
            item["start"],
            item["end"],
            clean_labels(item["labels"]),
            **{k: item[k] for k in _OPTIONAL if item.get(k) is not None},
        )
        for item in record["mentions"]
    ]
    return checked(record["tokens"], mentions, exhaustive=record.get("exhaustive", False), source=record.get("source"))


def _open_type(record: dict[str, Any]) -> Example:
    left, inside = record["left_context_token"], record["mention_span"].split()
    mention = Mention(len(left), len(left) + len(inside), clean_labels(record["y_str"]), guess_kind(inside))
    return checked(left + inside + record["right_context_token"], [mention])


def _docred(record: dict[str, Any]) -> list[Example]:
    by_sentence: list[dict[Mention, None]] = [{} for _ in record["sents"]]
    for entity in record["vertexSet"]:
        for item in entity:
            by_sentence[item["sent_id"]][Mention(item["pos"][0], item["pos"][1], (f"/{item['type']}",))] = None
    return [
        checked(tokens, list(found), exhaustive=True)
        for tokens, found in zip(record["sents"], by_sentence, strict=True)
    ]
