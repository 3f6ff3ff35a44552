import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core.datasets import read_examples
from nfetc_core.datasets.type_files import read_type_map, read_types
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import terminals
from nfetc_core.records import Mention


def afet(tokens, start, end, labels):
    return json.dumps({"tokens": tokens, "mentions": [{"start": start, "end": end, "labels": labels}]})


def open_type(tokens, start, end, labels):
    context = {"left_context_token": tokens[:start], "right_context_token": tokens[end:]}
    return json.dumps(context | {"mention_span": " ".join(tokens[start:end]), "y_str": labels})


def nfgec(tokens, start, end, labels):
    return f"{start}\t{end}\t{' '.join(tokens)}\t{' '.join(labels)}\tfeatures"


def conll(prefixes):
    def write(tokens, start, end, labels):
        tags = ["O"] * len(tokens)
        tags[start:end] = [prefix + ",".join(labels) for prefix in prefixes(end - start)]
        return "".join(f"{token}\t{tag}\n" for token, tag in zip(tokens, tags, strict=True))

    return write


WRITERS = {
    "afet": afet,
    "open_type": open_type,
    "nfgec": nfgec,
    "io": conll(lambda size: [""] * size),
    "bio": conll(lambda size: ["B-"] + ["I-"] * (size - 1)),
    "bioes": conll(lambda size: ["S-"] if size == 1 else ["B-", *["I-"] * (size - 2), "E-"]),
}
SAVINGS = {
    "plain": str.encode,
    "windows": lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"),
}


@st.composite
def sentences(draw):
    tokens = draw(
        st.lists(st.sampled_from(["Zoë", "O", "1", "#", '"', "東京", "🚀", "{", "B-x"]), min_size=1, max_size=5)
    )
    start = draw(st.integers(0, len(tokens) - 1))
    labels = draw(st.sampled_from([["/person"], ["/person", "/person/actor"], ["/building", "/location"]]))
    return [*tokens, "."], start, draw(st.integers(start + 1, len(tokens))), labels


@pytest.mark.parametrize("form", WRITERS)
@given(written=st.lists(sentences(), min_size=1, max_size=3), saving=st.sampled_from(list(SAVINGS)))
def test_each_format_is_recognised_and_read_back(tmp_path_factory, form, written, saving):
    path = tmp_path_factory.getbasetemp() / "labelled"
    path.write_bytes(SAVINGS[saving]("\n".join(WRITERS[form](*sentence) for sentence in written)))
    read = [(e.tokens, m.start, m.end, list(m.labels)) for e in read_examples(path) for m in e.mentions]
    assert read == written


def test_a_compressed_file_and_a_folder_of_parts_are_read(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(afet(["A"], 0, 1, ["/x"]).encode()))
    (tmp_path / "b.txt").write_text("B B-PER\n")
    (tmp_path / "_SUCCESS").touch()
    assert [example.mentions[0].labels for example in read_examples(tmp_path)] == [("/x",), ("/PER",)]


def test_nested_mentions_take_their_kind_from_the_head_word(tmp_path):
    rows = [
        ("her", "PRON", 2, "Entity=(1-person-new-n-cf1-2-sgl(2-person-new-n-cf2-1-ana)"),
        ("mayor", "NOUN", 0, "_"),
        ("of", "ADP", 4, "_"),
        ("Ely", "PROPN", 2, "Entity=(3-place-new-n-cf3-1-sgl-Ely%2C_Nevada)1)"),
    ]
    lines = (
        f"{n}\t{word}\t_\t{tag}\t_\t_\t{head}\t_\t_\t{misc}\n" for n, (word, tag, head, misc) in enumerate(rows, 1)
    )
    (tmp_path / "gum").write_text("# sent_id = 1\n" + "".join(lines))
    assert next(read_examples(tmp_path / "gum")).mentions == [
        Mention(0, 4, ("/person",), "nominal", 1),
        Mention(0, 1, ("/person",), "pronoun", 0),
        Mention(3, 4, ("/place",), "named", 3, "Ely,_Nevada"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (afet(["A"], 0, 1, ["/x"]) + "\n\n" + afet(["A"], 0, 2, ["/x"]), r"bad:3: the span \(0, 2\)"),
        (nfgec(["A"], 1, 1, ["/x"]), r"bad:1: the span \(1, 1\)"),
        (afet(["A"], 0, 1, "/x"), "bad:1: labels must be a list"),
        (afet(["A"], 0, 1, ["/x"])[:-5], "bad:1: expected one whole JSON record"),
        (nfgec(["A", "b"], 0.0, 1.0, ["/x"]), "bad:1: expected two whole numbers"),
        (afet(["A"], "0", "1", ["/x"]), "bad:1: start and end must be whole numbers"),
        ('{"text": "raw"}', "bad:1: expected labelled data"),
        ("A\tO\nB\n", "bad:2: expected a token and its tag"),
        ("\n", "holds no labelled sentences"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_line(tmp_path, content, message):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(NfetcError, match=message):
        list(read_examples(tmp_path / "bad"))


def test_type_files_are_read_as_people_type_them(tmp_path):
    (tmp_path / "types").write_text("# mine\r\n/person/\r\n\r\n  /person/actor \r\n/person\r\n", encoding="utf-8-sig")
    (tmp_path / "map").write_text("PER /person/*\nfilm star,/person/actor\nDATE\t-\n")
    assert read_types(tmp_path / "types") == ["/person", "/person/actor"]
    assert read_type_map(tmp_path / "map") == {"PER": ("/person/*",), "film star": ("/person/actor",), "DATE": ()}


def test_497_of_figers_563_test_mentions_are_a_single_path(shared_data):
    mentions = [m for example in read_examples(shared_data / "figer" / "test.json") for m in example.mentions]
    assert (sum(len(terminals(mention.labels)) == 1 for mention in mentions), len(mentions)) == (497, 563)
