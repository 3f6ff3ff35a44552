import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core import Typer
from nfetc_core.errors import NfetcError
from nfetc_core.records import Example, Mention
from nfetc_core.supervision.knowledge import KnowledgeBase
from nfetc_core.supervision.labeller import Labeller, LabelPlan
from nfetc_core.supervision.passages import Passage
from nfetc_core.supervision.precision import measure_precision
from tests.sample_text import texts

KNOWN = KnowledgeBase(
    types={"Harrison Ford": ("/person/actor", "/person/director"), "Paris, Texas": ("town",), "Paris": ("capital",)},
    definitions={"Harrison Ford": "Harrison Ford is an American actor and pilot."},
)


@pytest.fixture(scope="module")
def teacher():
    return Typer.load(device="cpu", min_score=0)


@pytest.fixture(scope="module")
def parser():
    import spacy

    name = os.environ.get("NFETC_SPACY_MODEL", "en_core_web_lg")
    if not (spacy.util.is_package(name) or os.path.isdir(name)):  # noqa: PTH112
        pytest.skip("en_core_web_lg is not installed, and NFETC_SPACY_MODEL names no copy")
    return name


def labelled(teacher, passage, source, **settings):
    examples = Labeller(LabelPlan(sources=(source,), knowledge=KNOWN, **settings), teacher).examples([passage])
    return [(" ".join(e.tokens[m.start : m.end]), m.labels) for e in examples for m in e.mentions]


def test_a_name_and_its_short_form_get_all_the_entitys_types(teacher):
    passage = Passage.from_text("The actor Harrison Ford met Angela Merkel. Ford left.")
    types = ("/person/actor", "/person/director")
    assert labelled(teacher, passage, "kb") == [("Harrison Ford", types), ("Ford", types)]


def test_a_link_decides_between_namesakes_and_a_map_renames_the_type(teacher):
    passage = Passage.from_text("🚀 We drove from [[Paris,_Texas#History|Paris]] to [[Nowhere]].")
    assert labelled(teacher, passage, "kb", type_map={"town": ("/location",)}) == [("Paris", ("/location",))]


@given(st.lists(st.tuples(texts, st.sampled_from(["[[Paris]]", "[[Paris|the city]]"])), max_size=4))
def test_links_keep_their_offsets_and_reach_the_examples(teacher, parts):
    passage = Passage.from_text("".join(f"{text.replace('[', '')} {link} " for text, link in parts))
    shown = [link[2:-2].split("|")[-1] for _, link in parts]
    assert [passage.text[span.start : span.end] for span in passage.known] == shown
    assert [name for name, _ in labelled(teacher, passage, "kb")].count("the city") == shown.count("the city")


def test_the_teacher_fills_in_around_given_labels(teacher):
    partial = Example(["Barack", "Obama", "flew", "to", "Berlin"], [Mention(0, 2, ("/person/scholar",))])
    found = labelled(teacher, Passage.from_example(partial), "teacher")
    assert found == [("Barack Obama", ("/person/scholar",)), ("Berlin", ("/location/gpe",))]


def test_an_unsure_teacher_gives_a_subtree_or_no_type(teacher):
    text = "Barack Obama said no."
    root, leaf = teacher.type_texts([text])["scores"][0].as_py()
    assert labelled(teacher, Passage(text), "teacher", min_score=(root + leaf) / 2)[0][1] == ("/person/*",)
    assert labelled(teacher, Passage(text), "teacher", min_score=root + 1e-6) == [("Barack Obama", ())]


def test_a_definition_gives_the_nouns_that_it_calls_its_subject(teacher, parser):
    found = labelled(teacher, Passage("We met Harrison Ford."), "definitions", parser=parser)
    assert found == [("Harrison Ford", ("actor", "pilot"))]


def test_a_nominal_takes_its_head_noun_in_the_singular(teacher, parser):
    found = labelled(
        teacher, Passage("Hello. Two young strikers thanked the mayor of Leeds."), "head-words", parser=parser
    )
    assert found == [("Two young strikers", ("striker",)), ("the mayor of Leeds", ("mayor",))]


def test_precision_counts_candidate_sets_that_hold_the_gold_type(teacher):
    truths = ["/person/actor", "/person/*", "/person/athlete", "/organization"]
    gold = [Example(["We", "met", "Harrison", "Ford"], [Mention(2, 4, (truth,))]) for truth in truths]
    found = measure_precision(Labeller(LabelPlan(sources=("kb",), knowledge=KNOWN), teacher), gold)
    assert found == {"kb": {"mentions": 4, "judged": 4, "root_precision": 75, "type_precision": 50}}


ROWS = [{"name": "Zoë, Inc.", "types": ["/a", "/b"]}, {"name": "The Bay", "types": ["/c"]}]


@pytest.mark.parametrize(
    "content",
    [
        'name,types\n"Zoë, Inc.","/a,/b"\nThe Bay,/c\n',
        "\ufeffName;Type;\r\n\r\nZoë, Inc.;/a|/b;\r\nThe Bay ; /c ;\r\n;;\r\n",
        "types\tname\n/a\tZoë, Inc.\n/b\tZoë, Inc.\n/c\tThe_Bay",
        "\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS, indent=1),
        json.dumps(dict(enumerate(ROWS))),
    ],
)
def test_a_knowledge_base_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "kb").write_bytes(content.encode())
    assert KnowledgeBase.read([tmp_path]).types == {"Zoe, Inc.": ("/a", "/b"), "Bay": ("/c",)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("who,what\nAnn,/a\n", r"kb:2: expected a 'name'.*\['who', 'what'\]"),
        ("name,types\nAnn,/a\nZoe, Inc.,/a\n", "kb:3: the row has more fields"),
        ("name,types\n", "holds no name"),
    ],
)
def test_a_faulty_knowledge_base_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "kb").write_text(content)
    with pytest.raises(NfetcError, match=message):
        KnowledgeBase.read([tmp_path / "kb"])
