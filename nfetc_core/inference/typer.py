"""The front door: raw text in, an Arrow table of typed mentions out."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from nfetc_core import bundle
from nfetc_core.compiled import Array, offsets_of, runs_within, utf8_buffers
from nfetc_core.errors import NfetcError
from nfetc_core.inference.decoding import Decoder
from nfetc_core.inference.engine import Engine
from nfetc_core.inference.given_spans import GivenSpans, SpanLists
from nfetc_core.inference.int8_engine import Int8Engine
from nfetc_core.inference.loading import choose_device, load_engine
from nfetc_core.inference.pipeline import Pipeline
from nfetc_core.name_memory import NameMemory
from nfetc_core.schemas import MENTION_SCHEMA
from nfetc_core.text.characters import Texts, as_strings

_BYTES_PER_TOKEN = 4.5  # a little under English's, so that a group of documents is seldom more than one chunk
_OUTPUT_ROWS = 1 << 15


class Typer:
    """Finds and types mentions. One instance may be called from several threads."""

    def __init__(
        self, manifest: bundle.Manifest, pipeline: Pipeline, *, threads: int = 1, mentions: str = "named"
    ) -> None:
        self.manifest, self.pipeline, self.threads, self.mentions = manifest, pipeline, threads, mentions
        self.types, self.digest = manifest.types, manifest.digest

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        device: str = "auto",
        threads: int | None = None,
        *,
        mentions: str = "named",
        min_score: float | None = None,
        types: Iterable[str] | None = None,
        fast: bool = True,
    ) -> "Typer":
        """`model` is a bundle folder, an MLflow URI or "starter". `fast=False` runs the plain model on a CPU."""
        if mentions not in ("named", "all"):
            raise NfetcError(f"mentions must be 'named' or 'all', not {mentions!r}.")
        if min_score is not None and not 0 <= min_score <= 1:
            raise NfetcError(f"min_score must lie between 0 and 1, not {min_score}.")
        if threads is not None and threads < 1:
            raise NfetcError(f"threads must be at least 1, not {threads}.")
        threads, device = threads or _count_cores(), choose_device(device)

        def open_bundle(folder: Path, types: tuple[str, ...] | None = None) -> tuple[bundle.Manifest, Engine]:
            manifest = bundle.verify(folder)
            phrases = mentions == "all" and manifest.model.has_detector
            return manifest, load_engine(
                folder, manifest, device=device, fast=fast, threads=threads, phrases=phrases, types=types
            )

        own_types = None if types is None else tuple(dict.fromkeys(as_strings(types, what="types").to_pylist()))
        if own_types is not None and not (own_types and all(name.strip() for name in own_types)):
            raise NfetcError("types must name at least one type, and none may be blank.")
        folder = bundle.locate(model)
        manifest, engine = open_bundle(folder, own_types)
        # The memory's columns are those of the trained types.
        memory = None if own_types else NameMemory.load(folder, among=manifest.checksums)
        manifest = manifest.model_copy(update={"types": own_types or manifest.types})
        borrowed = None if manifest.model.has_detector else cache(lambda: open_bundle(bundle.locate("starter"))[1])
        pipeline = Pipeline(engine, Decoder(manifest, min_score=min_score), memory, borrowed_detector=borrowed)
        # On a CPU torch spreads each batch over the threads itself.
        own_threads = threads if isinstance(engine, Int8Engine) or device != "cpu" else 1
        return cls(manifest, pipeline, threads=own_threads, mentions=mentions)

    def type_texts(self, texts: Texts, *, ids: Texts | None = None, titles: Texts | None = None) -> pa.Table:
        """Every mention, in document order. `doc_id` is the text's id, or else its position."""
        return pa.Table.from_batches(self.iter_mentions(texts, ids=ids, titles=titles), MENTION_SCHEMA)

    def iter_mentions(
        self, texts: Texts, *, ids: Texts | None = None, titles: Texts | None = None
    ) -> Iterator[pa.RecordBatch]:
        """`type_texts`, in batches of bounded size."""
        fields = {"text": as_strings(texts)}
        if titles is not None:
            fields = {"title": _one_for_each(fields["text"], titles, "titles"), **fields}
        doc_ids = _ids_for(fields["text"], ids)
        sizes = sum(np.diff(utf8_buffers(strings)[1]) for strings in fields.values())
        return self._in_order(
            partial(
                self.pipeline.detect,
                {name: strings[first:last] for name, strings in fields.items()},
                doc_ids[first:last],
            )
            for first, last in self._groups(np.asarray(sizes))
        )

    def type_spans(self, texts: Texts, spans: SpanLists, *, ids: Texts | None = None) -> pa.Table:
        """One row for each (start, end) in `spans[i]`, counted in code points of `texts[i]`, in the order given."""
        strings = as_strings(texts)
        doc_ids = _ids_for(strings, ids)
        given = GivenSpans.checked(spans, strings, doc_ids)
        batches = self._in_order(
            partial(self.pipeline.classify, strings[first:last], doc_ids[first:last], given.of_texts(first, last))
            for first, last in self._groups(np.diff(utf8_buffers(strings)[1]))
        )
        return pa.Table.from_batches(batches, MENTION_SCHEMA)

    def probabilities(self, texts: Texts, spans: SpanLists) -> Array:
        """(spans, types): the probability of each of `self.types`, as a path's terminal or as a member of a set."""
        strings = as_strings(texts)
        doc_ids = _ids_for(strings, None)
        given = GivenSpans.checked(spans, strings, doc_ids)
        return self.pipeline.score(strings, doc_ids, given)[-1] if len(given.texts) else np.empty((0, len(self.types)))

    def _groups(self, sizes: Array) -> list[tuple[int, int]]:
        budget = self.pipeline.engine.chunk_tokens * _BYTES_PER_TOKEN
        per_thread = max(sizes.sum() / self.threads * 1.05, budget / 16)
        return runs_within(offsets_of(sizes + 1), int(min(budget, per_thread + len(sizes))))

    def _in_order(self, jobs: Iterator[Callable[[], pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
        for batch in (job() for job in jobs) if self.threads == 1 else _run_ahead(jobs, self.threads):
            yield from (batch.slice(first, _OUTPUT_ROWS) for first in range(0, len(batch), _OUTPUT_ROWS))


def _run_ahead(jobs: Iterator[Callable[[], pa.RecordBatch]], threads: int) -> Iterator[pa.RecordBatch]:
    """Unlike `Executor.map`, holds only a few results for a slow consumer."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[pa.RecordBatch]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _one_for_each(texts: pa.Array, values: Texts, what: str) -> pa.Array:
    strings = as_strings(values, what=what)
    if len(strings) != len(texts):
        raise NfetcError(f"There are {len(texts)} texts but {len(strings)} {what}.")
    return strings


def _ids_for(texts: pa.Array, ids: Texts | None) -> pa.Array:
    given = pa.array(np.arange(len(texts))) if ids is None else ids
    if not isinstance(given, str | pa.Array | pa.ChunkedArray):
        given = [None if value is None else str(value) for value in given]
    return _one_for_each(texts, given, "ids").cast(pa.string())
