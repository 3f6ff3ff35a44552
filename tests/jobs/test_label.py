import json

import pytest

from nfetc_core.datasets import read_examples
from nfetc_core.training import Trainer
from nfetc_core.training.recipe import load_recipe
from tests.command_line import nfetc, nfetc_json
from tests.sample_text import ARTICLES


@pytest.fixture
def crawl(tmp_path, spark):
    records = [json.dumps({"id": at, "text": text}) for at, text in enumerate([*ARTICLES, ARTICLES[0]])]
    (tmp_path / "crawl.jsonl").write_text("\n".join([*records, "{broken"]))
    (tmp_path / "kb.csv").write_text("name,types\nAngela Merkel,chancellor\nVodafone,firm\n")
    (tmp_path / "map.tsv").write_text("chancellor\t/person/politician\nfirm\t/organization/company\n")
    return tmp_path


def test_raw_text_becomes_examples_that_training_reads(crawl):
    knowledge = ["--kb", crawl / "kb.csv", "--map", crawl / "map.tsv"]
    report = nfetc_json("label", crawl / "crawl.jsonl", *knowledge, "--teacher", "starter", "--out", crawl / "labels")
    examples = list(read_examples(crawl / "labels"))
    from_kb = sorted(
        (" ".join(e.tokens[m.start : m.end]), *m.labels) for e in examples if e.source == "kb" for m in e.mentions
    )
    assert from_kb == [
        ("Angela Merkel", "/person/politician"),
        ("Merkel", "/person/politician"),
        ("Vodafone", "/organization/company"),
    ]
    taught = [example for example in examples if example.source == "teacher"]
    assert all(example.exhaustive for example in taught) and report["skipped"] == {"no_text": 1, "quarantined": 1}
    assert report["sources"] == {
        "kb": {"sentences": 3, "mentions": 3},
        "teacher": {"sentences": len(taught), "mentions": sum(len(example.mentions) for example in taught)},
    }
    recipe = load_recipe("tiny", ['train={path="labels:", only="kb"}']).with_labels(str(crawl / "labels"))
    assert len(Trainer(recipe, data=crawl).data.corpus.mentions) == 3


def test_partly_labelled_sentences_are_completed(crawl):
    partial = {
        "tokens": ["Ann", "flew", "to", "Berlin"],
        "mentions": [{"start": 0, "end": 1, "labels": ["/person/actor"]}],
    }
    (crawl / "partial.jsonl").write_text(json.dumps(partial))
    nfetc("label", "--labelled", crawl / "partial.jsonl", "--teacher", "starter", "--out", crawl / "whole.jsonl")
    (example,) = read_examples(crawl / "whole.jsonl")
    assert [mention.labels for mention in example.mentions] == [("/person/actor",), ("/location/gpe",)]


def test_the_users_files_are_never_replaced(crawl):
    before = {path: path.read_bytes() for path in crawl.iterdir()}
    for given, out in ((crawl / "crawl.jsonl", crawl), (crawl / "*.jsonl", crawl / "crawl.jsonl")):
        nfetc("label", given, "--teacher", "starter", "--out", out, exit_code=2)
    assert {path: path.read_bytes() for path in crawl.iterdir()} == before
