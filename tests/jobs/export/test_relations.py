import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core.errors import NfetcError
from nfetc_core.relations.docred import docred_documents
from nfetc_core.relations.pairs import with_pairs
from nfetc_core.relations.sentences import tokenized_sentences
from nfetc_core.relations.signatures import Signatures
from nfetc_core.schemas import MENTION_SCHEMA
from nfetc_core.text import tokenize
from tests.marked_text import marked_document

MENTIONS = pa.list_(pa.struct([("mention_id", pa.string()), *MENTION_SCHEMA]))
SCHEMA = pa.schema({"doc_id": pa.string(), "title": pa.string(), "text": pa.string(), "mentions": MENTIONS})
MEETING = "[Ada|/person/scholar] met [Bo|/person] at [Acme|/organization/company] in [Oslo|/location/gpe]."


def sentences_of(*documents):
    rows = [document | {"mentions": mentions[::-1]} for document, mentions in documents]
    return tokenized_sentences(pa.RecordBatch.from_pylist(rows, SCHEMA))


def pairs_of(document, *signatures, max_pairs=200):
    rows = with_pairs(sentences_of(document), Signatures.parse(signatures), max_pairs=max_pairs).to_pylist()
    pairs = [tuple(row["mentions"][side]["text"] for side in pair.values()) for row in rows for pair in row["pairs"]]
    return pairs, sum(row["filtered"] for row in rows), sum(row["capped"] for row in rows)


PIECES = ["Ann", "O'Neill", "U.S.", "'s", "-", ".", ",", " ", " ", "\n", "\xa0", "🚀", "❤️", "👩‍🔬", "é", "\u200b", "𝒜"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(st.data(), st.lists(st.tuples(st.none() | TEXTS, TEXTS), min_size=1, max_size=3))
def test_token_offsets_give_back_every_mention(data, fields):
    _, (template,) = marked_document("", "[x|/person]")
    documents = []
    for number, (title, text) in enumerate(fields):
        document, mentions = {"doc_id": str(number), "title": title, "text": text}, []
        for field in ("title", "text"):
            tokens = tokenize([document[field]])
            spans = st.lists(st.integers(0, max(len(tokens.starts) - 1, 0)), min_size=2, max_size=2).map(sorted)
            for first, last in data.draw(st.lists(spans, max_size=3)) if len(tokens.starts) else []:
                start, end = tokens.starts[first], tokens.ends[last]
                place = {"field": field, "start": start, "end": end, "text": document[field][start:end]}
                mentions.append(
                    template | place | {"sentence_start": tokens.starts[0], "sentence_end": tokens.ends[-1]}
                )
        documents.append((document, mentions))

    def visible(text):
        return "".join(text.replace("\u200b", "").replace("\u200d", "").split())

    rows = sentences_of(*documents).to_pylist()
    assert sum(len(row["mentions"]) for row in rows) == sum(len(mentions) for _, mentions in documents)
    for row in rows:
        source = documents[int(row["doc_id"])][0][row["field"]]
        assert visible("".join(row["tokens"])) == visible(source[row["sentence_start"] : row["sentence_end"]])
        for mention in row["mentions"]:
            assert visible("".join(row["tokens"][mention["token_start"] : mention["token_end"]])) == visible(
                mention["text"]
            )


def test_a_names_tokens_joined_by_spaces_are_its_text():
    (row,) = sentences_of(marked_document("a", "🚀 [Coca-Cola|/x]'s ex-boss left [St. Anne's 👩‍🔬|/x].")).to_pylist()
    assert row["tokens"] == ["🚀", "Coca-Cola", "'s", "ex", "-", "boss", "left", "St.", "Anne's", "👩‍🔬", "."]


def test_a_signature_takes_descendants_and_has_a_direction():
    assert pairs_of(marked_document("a", MEETING), "/person:/organization") == (
        [("Ada", "Acme"), ("Bo", "Acme")],
        10,
        0,
    )
    assert pairs_of(marked_document("a", MEETING), "/organization:/person/scholar")[0] == [("Acme", "Ada")]


def test_two_signatures_do_not_mix_their_sides():
    pairs, _, _ = pairs_of(marked_document("a", MEETING), "/person/scholar:/organization", "/organization:/location")
    assert pairs == [("Ada", "Acme"), ("Acme", "Oslo")]


def test_a_star_is_any_type_and_a_prefix_is_no_ancestor():
    assert len(pairs_of(marked_document("a", MEETING), "*:/location/*")[0]) == 3
    assert pairs_of(marked_document("a", MEETING), "/per:*")[0] == []


@pytest.mark.parametrize("written", ["/person", "/person:", ":", "/a:/b:/c"])
def test_a_malformed_signature_is_explained(written):
    with pytest.raises(NfetcError, match="HEAD:TAIL"):
        Signatures.parse([written])


def test_no_pair_spans_sentences_repeats_an_entity_or_overlaps():
    document, mentions = marked_document("a", "[Ada King|/person|0] is [King|/person|0].\n[Bo|/person] left.")
    nested = mentions[0] | {"end": 3, "text": "Ada", "entity": 9}
    assert pairs_of((document, [*mentions, nested]))[0] == [("Ada", "King"), ("King", "Ada")]


def test_the_cap_keeps_the_nearest_pairs_and_counts_the_rest():
    crowd = marked_document("a", ", ".join(f"[N{number}|/person]" for number in range(300)))
    pairs, filtered, capped = pairs_of(crowd, max_pairs=50)
    assert (len(pairs), filtered, capped) == (50, 0, 300 * 299 - 50)
    assert {abs(int(head[1:]) - int(tail[1:])) for head, tail in pairs} == {1}


def test_docred_groups_by_entity_and_keeps_sentences_without_mentions():
    text = "[Ada King|/person|0] left [Oslo|/location].\nIt rained. Nobody came.\n"
    text += "So [King|/person|0] joined [Acme|/organization]."
    sentences = sentences_of(marked_document("a", text), marked_document("alone", "[Bo|/person] slept."))
    (record,) = docred_documents(sentences, Signatures.parse(["/person:/organization"]))
    assert [len(sentence) for sentence in record["sents"]] == [5, 3, 3, 5]
    places = [
        [(it["name"], it["sent_id"], it["pos"], it["global_pos"][0]) for it in entity] for entity in record["vertexSet"]
    ]
    assert places == [[("Ada King", 0, [0, 2], 0), ("King", 3, [1, 2], 12)], [("Acme", 3, [3, 4], 14)]]
