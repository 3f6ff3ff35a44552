import io
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from nfetc_core.errors import NfetcError
from nfetc_core.highlight import csv_cell, html_field, html_page, printable, show, terminal_text
from tests.marked_text import marked_document


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.open, self.marked = [], "", [], []
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "mark":
            self.open.append(len(self.text))

    def handle_endtag(self, tag):
        if tag == "mark":
            self.marked.append((self.open.pop(), len(self.text)))

    def handle_data(self, data):
        self.text += data


def mention(start, end, name="/person"):
    return {"field": "text", "start": start, "end": end, "type": name, "types": [name], "scores": [0.5]}


@given(st.data(), st.text("ab <>&\"'🚀\n", min_size=1))
def test_any_spans_leave_the_text_whole_and_the_marks_balanced(data, text):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(span, max_size=6))
    page = Page(html_field({"text": text}, "text", [mention(*span) for span in spans]))
    assert page.text == text
    assert not page.open
    assert sorted(start for start, _ in page.marked) == sorted(start for start, _ in spans)


def test_nested_and_adjacent_mentions_keep_their_own_bounds():
    spans = [(0, 5), (0, 14), (8, 14), (14, 15)]
    page = Page(html_field({"text": "Ada 🚀's lawyer!"}, "text", [mention(*span) for span in spans]))
    assert sorted(page.marked) == spans


def test_markup_in_an_id_a_title_a_text_or_a_type_stays_text():
    attack = '"><script>alert(1)</script>'
    document = {"doc_id": attack, "title": attack, "text": attack}
    page = Page("".join(html_page([(document, [mention(3, 9, '/x" onclick="y')])])))
    assert page.text.count(attack) == 3
    assert not [tag for tag, attributes in page.tags if tag == "script" or "onclick" in attributes]


def test_a_page_reads_its_documents_one_at_a_time():
    documents = iter([marked_document(name, "[Ada|/person] wrote.") for name in ("first", "second")])
    for piece in html_page(documents):
        if "first" in piece and "first-" not in piece:
            break
    assert next(documents)[0]["doc_id"] == "second"


def test_a_terminal_obeys_nothing_in_the_text():
    document, mentions = marked_document("a", "\x1b]0;x\x07[Ada|/person] \x9b2J\rgone\u202e", title="[red]Hi\x1b[2J")
    console = Console(file=io.StringIO(), color_system=None)
    console.print(terminal_text(document, mentions))
    assert console.file.getvalue() == "[red]Hi�[2J\n�]0;x�Ada [/person] �2J�gone�\n"


def test_line_ends_tabs_and_emoji_are_printable():
    assert printable("a\r\nb\t👩‍🔬") == "a\r\nb\t👩‍🔬"


@pytest.mark.parametrize("value", ["=SUM(A1)", "+1+1", "-2+3", "@x", "\t=1", "\r=1", "  =1", "\n=1"])
def test_a_formula_is_defused(value):
    assert csv_cell(value) == "'" + value


def test_other_cells_are_unchanged():
    assert [csv_cell(value) for value in ("", "AT&T", "a=b")] == ["", "AT&T", "a=b"]


def test_a_notebook_shows_what_the_typer_found(starter):
    texts = ["Nothing here.", "She flew to Paris <b>today</b>."]
    shown = show(texts, starter.type_texts(texts))
    page = Page(shown._repr_html_())
    assert [page.text[start:end] for start, end in page.marked] == ["Paris"]
    assert texts[1] in page.text
    assert "Paris [/location" in repr(shown)
    with pytest.raises(NfetcError, match="ids"):
        show(texts, starter.type_texts(texts, ids=["a", "b"]))
