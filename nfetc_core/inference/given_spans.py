"""Spans that the caller supplies, checked against their texts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array
from nfetc_core.errors import NfetcError

SpanLists: TypeAlias = Iterable[Iterable[tuple[int, int]] | None] | pa.Array | pa.ChunkedArray
_SPAN_LISTS = pa.large_list(pa.struct([("start", pa.int64()), ("end", pa.int64())]))


@dataclass(frozen=True)
class GivenSpans:
    texts: Array  # ascending
    starts: Array
    ends: Array

    @classmethod
    def checked(cls, spans: SpanLists, texts: pa.Array, ids: pa.Array) -> "GivenSpans":
        try:
            if not isinstance(spans, pa.Array | pa.ChunkedArray):
                pairs = [[tuple(span) for span in (() if some is None else some)] for some in spans]
                spans = pa.array(pairs, _SPAN_LISTS)
            lists = spans.cast(_SPAN_LISTS)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise NfetcError(f"spans must hold, for each text, a list of (start, end) pairs: {error}") from error
        if len(lists) != len(texts):
            raise NfetcError(f"There are {len(texts)} texts but {len(lists)} lists of spans.")
        owners, flat = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
        starts, ends = (pc.fill_null(pc.struct_field(flat, name), -1).to_numpy() for name in ("start", "end"))
        lengths = pc.utf8_length(texts).to_numpy()[owners]
        for bad in np.flatnonzero((starts < 0) | (ends <= starts) | (ends > lengths))[:1]:
            raise NfetcError(
                f"The span ({starts[bad]}, {ends[bad]}) is empty or outside text '{ids[owners[bad]]}', "
                f"which has {lengths[bad]} code points."
            )
        return cls(owners, starts, ends)

    def of_texts(self, first: int, last: int) -> "GivenSpans":
        """The spans of texts [first, last), counting texts from `first`."""
        some = slice(*np.searchsorted(self.texts, [first, last]))
        return GivenSpans(self.texts[some] - first, self.starts[some], self.ends[some])
