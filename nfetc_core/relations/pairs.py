"""Which ordered pairs of a sentence's mentions are candidates."""

from functools import cache
from itertools import permutations

import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.relations.sentences import SENTENCE_SCHEMA
from nfetc_core.relations.signatures import Signatures

PAIRED_SCHEMA = pa.schema(
    [
        *SENTENCE_SCHEMA,
        ("pairs", pa.list_(pa.struct([("head", pa.int32()), ("tail", pa.int32())]))),  # positions in `mentions`
        ("filtered", pa.int32()),
        ("capped", pa.int32()),
    ]
)


def with_pairs(sentences: pa.RecordBatch, signatures: Signatures, *, max_pairs: int) -> pa.RecordBatch:
    """The sentences with two or more mentions, their candidates, and how many pairs each filter removed."""
    sentences = sentences.filter(pc.greater(pc.list_value_length(sentences["mentions"]), 1))
    mentions = sentences["mentions"].flatten()
    starts, ends, entities = (mentions.field(name).to_pylist() for name in ("token_start", "token_end", "entity"))
    roles_of = cache(lambda types: signatures.roles(types.split("\n")))
    roles = list(map(roles_of, pc.binary_join(mentions.field("types"), "\n").to_pylist()))

    def gap(pair: tuple[int, int]) -> int:
        return int(starts[max(pair)] - ends[min(pair)])

    pairs, filtered, capped, first = [], [], [], 0
    for count in pc.list_value_length(sentences["mentions"]).to_pylist():
        # Quadratic, but the tokeniser ends every sentence at MAX_SENTENCE_TOKENS.
        possible = [
            (head, tail)
            for head, tail in permutations(range(first, first + count), 2)
            if (ends[head] <= starts[tail] or ends[tail] <= starts[head])
            and (entities[head] is None or entities[head] != entities[tail])
        ]
        fitting = [(head, tail) for head, tail in possible if roles[head].head & roles[tail].tail]
        kept = fitting if len(fitting) <= max_pairs else sorted(sorted(fitting, key=gap)[:max_pairs])
        pairs.append([(head - first, tail - first) for head, tail in kept])
        filtered.append(len(possible) - len(fitting))
        capped.append(len(fitting) - len(kept))
        first += count
    return pa.record_batch([*sentences.columns, pairs, filtered, capped], schema=PAIRED_SCHEMA)
