import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core import Typer
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import path_to
from nfetc_core.schemas import MENTION_SCHEMA
from tests.sample_text import ARTICLES, texts


@pytest.fixture(scope="module")
def all_mentions():
    return Typer.load(device="cpu", threads=2, mentions="all")


def rows(typer, text):
    return typer.type_texts([text]).to_pylist()


def test_names_are_found_and_typed_down_a_path(starter):
    found = {row["text"]: row for row in rows(starter, ARTICLES[0])}
    assert found["Barack Obama"]["types"] == ["/person", "/person/politician"]
    assert (found["Berlin"]["type"], found["Microsoft"]["type"]) == ("/location/gpe", "/organization/company")


@given(st.lists(texts, max_size=4))
def test_every_mention_is_its_slice_of_the_text(all_mentions, batch):
    for row in all_mentions.type_texts(batch).to_pylist():
        text = batch[int(row["doc_id"])]
        assert text[row["start"] : row["end"]] == row["text"] == row["text"].strip()
        assert 0 <= row["sentence_start"] <= row["start"] < row["end"] <= row["sentence_end"] <= len(text)
        assert row["types"] == path_to(row["type"]) and row["scores"] == sorted(row["scores"], reverse=True)


@given(st.lists(st.one_of(texts, st.sampled_from(ARTICLES)), max_size=5))
def test_a_documents_rows_never_depend_on_its_batch(all_mentions, batch):
    alone = [row | {"doc_id": str(at)} for at, text in enumerate(batch) for row in rows(all_mentions, text)]
    assert all_mentions.type_texts(batch).to_pylist() == alone


def test_small_chunks_give_the_rows_of_large_ones(starter, monkeypatch):
    whole = starter.type_texts([" ".join(ARTICLES * 3), *ARTICLES])
    monkeypatch.setattr(starter.pipeline.engine, "chunk_tokens", 30)
    assert starter.type_texts([" ".join(ARTICLES * 3), *ARTICLES]).equals(whole)


@pytest.mark.parametrize("batch", [[], [""], [None], [" \n"], ["12.5 13.1 | 2019"]])
def test_texts_with_no_names_give_an_empty_table(starter, batch):
    assert starter.type_texts(batch).equals(MENTION_SCHEMA.empty_table())


def test_a_surname_shares_its_full_names_entity_and_type(starter):
    short, full = rows(starter, "Ford denied the story. The actor Harrison Ford said he would make another film.")
    assert (short["text"], short["types"][0]) == ("Ford", "/person")
    assert (short["entity"], short["scores"]) == (full["entity"], full["scores"])


def test_an_emoji_is_neither_a_mention_nor_the_edge_of_one(all_mentions):
    found = [row["text"] for row in rows(all_mentions, "🚀 Angela Merkel ❤️ said 🎉 that 🇫🇷 Paris had won.")]
    assert found == ["Angela Merkel", "Paris"]


def test_a_nationality_is_not_a_place(starter):
    assert [row["type"] for row in rows(starter, "A French farmer sued.")] == ["/other/nationality"]


def test_a_higher_min_score_answers_nearer_the_root():
    deep, shallow = (Typer.load(min_score=score).type_texts(ARTICLES)["types"].to_pylist() for score in (0, 1))
    assert len(deep) == len(shallow) and sum(map(len, shallow)) < sum(map(len, deep))


def test_all_mentions_adds_nominals_and_pronouns_to_the_same_names(starter, all_mentions):
    found = [
        (row["text"], row["kind"], row["types"][0]) for row in rows(all_mentions, "The striker said she would appeal.")
    ]
    assert found == [("The striker", "nominal", "/person"), ("she", "pronoun", "/person")]
    assert [row for row in rows(all_mentions, ARTICLES[1]) if row["kind"] == "named"] == rows(starter, ARTICLES[1])


def test_given_spans_come_back_in_the_order_given(starter):
    found = starter.type_spans(["🚀 Obama flew to Paris.", "none"], [[(16, 21), (2, 7), (2, 5)], []], ids=["a", "b"])
    assert found["text"].to_pylist() == ["Paris", "Obama", "Oba"] and found["doc_id"].to_pylist() == ["a"] * 3
    assert [types[0] for types in found["types"].to_pylist()[:2]] == ["/location", "/person"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda typer: typer.type_texts("one text"), "list of strings"),
        (lambda typer: typer.type_texts([b"\xff"]), "must be strings"),
        (lambda typer: typer.type_texts(["a"], ids=["1", "2"]), "1 texts but 2 ids"),
        (lambda typer: typer.type_spans(["abc"], [[(1, 9)]]), r"\(1, 9\) is empty or outside"),
        (lambda typer: typer.type_spans(["a b"], [[(1, 2)]]), "only white space"),
        (lambda typer: Typer.load("no/such/model"), "No model at"),
        (lambda typer: Typer.load(device="cuda:99"), "was asked for"),
    ],
)
def test_a_mistake_is_named(starter, call, message):
    with pytest.raises(NfetcError, match=message):
        call(starter)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("joint", [". ", " and "])
def test_ten_megabytes_are_typed_to_the_last_word_in_bounded_memory_without_torch(joint):
    script = """
import re, sys
from nfetc_core import Typer
piece = "the mayor told reporters about talks with Angela Merkel" + sys.argv[1]
text = piece * (10_000_000 // len(piece)) + "then she flew to Paris"
last = Typer.load(device="cpu", threads=1).type_texts([text])["end"][-1].as_py()
print(len(text) - last, "torch" in sys.modules, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    done = subprocess.run([sys.executable, "-c", script, joint], capture_output=True, text=True, check=True)
    missed, loaded_torch, kilobytes = done.stdout.split()
    assert (missed, loaded_torch) == ("0", "False") and int(kilobytes) < 1_000_000


def test_nfetc_type_leaves_pandas_and_scipys_algebra_unloaded_but_importable():
    script = (
        "import sys; from nfetc_jobs.cli import main; main(['type', '-'], standalone_mode=False); "
        "assert not {'pandas', 'scipy.linalg'} & set(sys.modules); import pandas, scipy.linalg"
    )
    done = subprocess.run([sys.executable, "-c", script], input="Angela Merkel spoke.", capture_output=True, text=True)
    assert done.returncode == 0 and "Angela Merkel" in done.stdout, done.stderr
