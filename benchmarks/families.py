"""Each model family at its recipe's size, on one thread: training, and typing given spans."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import shuffled_documents
from benchmarks.measuring import Bench, Row, in_new_process, measured
from benchmarks.typer import spans_of, time_typer

# With the words of news that each gets through in a few seconds.
_RECIPES = {
    "starter": 500_000,
    "accurate": 10_000,
    "figer-paper": 20_000,
    "ufet-choi": 15_000,
    "ufet-attentive": 15_000,
    "ufet": 3_000,
}


def train_briefly(bench: Bench, recipe: str) -> tuple[Path, Row]:
    """One epoch on a few sentences, since speed does not depend on what the weights have learned."""
    import torch

    from nfetc_core.training import Trainer
    from nfetc_core.training.recipe import load_recipe

    torch.set_num_threads(1)
    source = f'train={{path="fewnerd/dev.jsonl.gz", repeat={min(_RECIPES[recipe] / 50_000, 2)}}}'
    types = (
        ["types=fewnerd/types.txt"] if "ufet" not in recipe else ['train={path="ufet/crowd_train.json", repeat=0.1}']
    )
    dev = "dev=packaged:tiny/dev.jsonl" if "ufet" not in recipe else "dev=[]"
    own = [
        source,
        *types,
        dev,
        "dev_share=0.005",
        "test=[]",
        "rename=none",
        "vectors.source=starter",
        "training.epochs=1",
    ]
    trainer = Trainer(load_recipe(recipe, own), data=bench.data, device="cpu")
    with measured(f"train `{recipe}`") as row:
        (epoch,) = trainer.fit()
    row.note = f"{epoch.metrics['tokens_per_second']:,.0f} tokens/s"
    trainer.save(bench.scratch / recipe)
    return bench.scratch / recipe, row


def measure(bench: Bench) -> Iterator[Row]:
    for recipe, words in _RECIPES.items():
        bundle, training = in_new_process(train_briefly, bench, recipe)
        yield training
        texts = shuffled_documents(bench.data, words=bench.words(words), seed=9)
        spans = in_new_process(spans_of, texts)
        yield in_new_process(time_typer, f"`type_spans`, `{recipe}`", texts, {"model": bundle}, spans, 1)
