"""The CUDA pass, from raw text to Arrow. Needs only nfetc_core, torch, and a text file with one document a line.

With no GPU it measures the ceiling that the work around the model sets on this CPU.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import torch
from torch import Tensor

from nfetc_core import Typer
from nfetc_core.inference.torch_engine import CUDA_BATCH_TOKENS, TorchEngine
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import TypingModel
from nfetc_core.text import count_words
from nfetc_core.training import Trainer
from nfetc_core.training.recipe import load_recipe


def report(name: str, texts: pa.Array, job: Callable[[pa.Array], object]) -> None:
    job(texts)
    started = time.perf_counter()
    job(texts)
    print(f"{name}: {count_words(texts).sum() / (time.perf_counter() - started):,.0f} words/s")


class Replay(TypingModel):
    """Answers as the model did before, so that a second pass times all that the CUDA pass leaves to the CPU."""

    def __init__(self, model: TypingModel) -> None:
        super().__init__()
        self.model = model
        self.tags: dict[bytes, Tensor] = {}
        self.logits: dict[tuple[bytes, bytes], Tensor] = {}

    def encode(self, batch: Batch) -> SimpleNamespace:
        key, encoded = batch.tokens[:4].numpy().tobytes(), None
        if key not in self.tags:
            encoded = self.model.encode(batch)
            self.tags[key] = encoded.tag_logits
        return SimpleNamespace(batch=batch, tag_logits=self.tags[key], key=key, real=encoded)

    def type_logits(self, encoded: SimpleNamespace, spans: Spans) -> Tensor:
        key = encoded.key, spans.start.numpy().tobytes()
        if key not in self.logits:
            self.logits[key] = self.model.type_logits(encoded.real, spans)
        return self.logits[key]


def without_the_model(threads: int) -> Typer:
    typer = Typer.load(device="cpu", threads=1, fast=False)
    engine = typer.pipeline.engine
    assert isinstance(engine, TorchEngine)
    engine.model, engine.batch_tokens, engine.chunk_tokens = (
        Replay(engine.model),
        CUDA_BATCH_TOKENS,
        8 * CUDA_BATCH_TOKENS,
    )
    typer.threads = threads
    return typer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bert", action="store_true", help="time dslim/bert-base-NER on the GPU too")
    arguments = parser.parse_args()
    texts = pa.array(arguments.file.read_text(encoding="utf-8").splitlines(), pa.large_string())

    cpu = Typer.load(device="cpu", threads=arguments.threads)
    report(f"everything but the model, {cpu.threads} threads", texts, without_the_model(cpu.threads).type_texts)
    if not torch.cuda.is_available():
        print("There is no GPU, so the CUDA pass was not run.")
        return

    cuda = Typer.load(device="cuda", threads=arguments.threads)
    report(torch.cuda.get_device_name(), texts, lambda some: list(cuda.iter_mentions(some)))
    columns = ["doc_id", "start", "end", "type"]
    ours, theirs = (
        {tuple(row.values()) for row in t.type_texts(texts[:500]).select(columns).to_pylist()} for t in (cuda, cpu)
    )
    print(f"F1 of CUDA's mentions against the CPU's: {200 * len(ours & theirs) / (len(ours) + len(theirs)):.1f}")
    recipe = load_recipe("retrain", ['train={path="packaged:tiny/train.jsonl", repeat=500}', "training.epochs=1"])
    print("a training epoch:", next(Trainer(recipe, data=Path(), device="cuda").fit()).metrics)
    if arguments.bert:
        from benchmarks.peers import load_bert

        recognise = load_bert("cuda")
        report("bert-base-NER in half precision", texts[:1000], lambda some: recognise(some.to_pylist()))


if __name__ == "__main__":
    main()
