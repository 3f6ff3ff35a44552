"""The CUDA pass, from raw text to Arrow. Needs only nfetc_core, torch, and a text file with one document a line.

With no GPU it measures the ceiling that the work around the model sets on this CPU.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import torch

from nfetc_core import Typer
from nfetc_core.compiled import Array
from nfetc_core.inference.engine import Engine, Found
from nfetc_core.text import Sentences, count_words
from nfetc_core.training import Trainer
from nfetc_core.training.recipe import load_recipe


def report(name: str, texts: pa.Array, job: Callable[[pa.Array], object]) -> None:
    job(texts)
    started = time.perf_counter()
    job(texts)
    print(f"{name}: {count_words(texts).sum() / (time.perf_counter() - started):,.0f} words/s")


class Replay:
    """Answers as the engine did before, so that a second pass times everything but the model."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.chunk_tokens = engine, engine.chunk_tokens
        self.answers: dict[bytes, tuple[Found, Array]] = {}

    def run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        key = sentences.offsets.tobytes()
        if key not in self.answers:
            self.answers[key] = self.engine.run(sentences, given)
        found, logits = self.answers[key]
        return found, logits.copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bert", action="store_true", help="time dslim/bert-base-NER on the GPU too")
    arguments = parser.parse_args()
    texts = pa.array(arguments.file.read_text(encoding="utf-8").splitlines(), pa.large_string())

    cpu, without_model = (Typer.load(device="cpu", threads=arguments.threads) for _ in range(2))
    without_model.pipeline = replace(cpu.pipeline, engine=Replay(cpu.pipeline.engine))
    report(f"everything but the model, {cpu.threads} threads", texts, without_model.type_texts)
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
