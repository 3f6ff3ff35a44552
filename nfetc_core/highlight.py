"""Text with its mentions highlighted, for a terminal, a page or a notebook. Crawled text stays text in each."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rich.text import Text

from nfetc_core.errors import NfetcError

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

# Dark enough for white labels, light enough for a dark terminal.
_PALETTE = ("#2f6fd0", "#c2571a", "#1f8550", "#8b54c9", "#c7406f", "#0f7f8f", "#94700a", "#66718a")
_COLOUR_BY_ROOT = dict(
    zip(
        ("person", "organization", "location", "art", "event", "product", "building", "other"),
        _PALETTE,
        strict=True,
    )
)
# Control characters but tab and line feed, and the overrides that reverse the text around them.
_UNPRINTABLE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace whatever a terminal would obey by U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def csv_cell(value: str) -> str:
    """Put an apostrophe before a value that a spreadsheet would run as a formula."""
    runs = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠"))
    return f"'{value}" if runs else value


def type_colour(type_name: str) -> str:
    """One colour for each root type, the same in every view."""
    root = type_name.lstrip("/").partition("/")[0]
    return _COLOUR_BY_ROOT.get(root) or _PALETTE[zlib.crc32(root.encode()) % len(_PALETTE)]


def terminal_text(document: Row, mentions: list[Row]) -> Text:
    """The title and the text, each mention coloured and followed by its type."""
    result = Text()
    for field in ("title", "text"):
        if not document.get(field):
            continue
        if result:
            result.append("\n")
        styles = ["bold" if field == "title" else ""]
        for step, text, mention in _walk(document, field, mentions):
            if step == "text":
                result.append(printable(text), styles[-1])
            elif step == "open":
                styles.append(f"bold {type_colour(mention['type'])}")
            else:
                styles.pop()
                result.append(f" [{printable(mention['type'])}]", type_colour(mention["type"]))
    return result


def html_field(document: Row, field: str, mentions: list[Row]) -> Markup:
    """The title or the text, each mention in a `<mark>` that shows its scores on hover."""
    parts = []
    for step, text, mention in _walk(document, field, mentions):
        if step == "text":
            parts.append(escape(printable(text)))
        elif step == "open":
            scores = zip(mention["types"], mention["scores"], strict=True)
            parts.append(
                Markup('<mark tabindex="0" style="--colour:{}" data-type="{}" data-scores="{}">').format(
                    type_colour(mention["type"]),
                    mention["type"].rpartition("/")[2],
                    "\n".join(f"{score:.2f}  {name}" for name, score in scores),
                )
            )
        else:
            parts.append(Markup("</mark>"))
    return Markup("").join(parts)


@cache
def templates(*packages: str) -> Environment:
    """The templates of this package, and of others that build on them."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "nfetc_core")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"html_field": html_field}
    environment.filters |= {"printable": printable, "colour": type_colour, "thousands": "{:,}".format}
    return environment


def html_page(documents: Iterable[tuple[Row, list[Row]]]) -> Iterator[str]:
    """One self-contained page, in pieces, reading each document only when its turn comes."""
    return templates().get_template("page.html").generate(documents=documents)


@dataclass(frozen=True)
class Highlighted:
    """Displays as HTML in a notebook, and as text anywhere else."""

    documents: list[tuple[Row, list[Row]]]

    def _repr_html_(self) -> str:
        return templates().get_template("notebook.html").render(documents=self.documents)

    def __rich__(self) -> Text:
        return Text("\n\n").join(terminal_text(*entry) for entry in self.documents)

    def __repr__(self) -> str:
        return self.__rich__().plain


def show(
    texts: Sequence[str],
    table: "pa.Table",
    *,
    ids: Sequence[str] | None = None,
    titles: Sequence[str | None] | None = None,
) -> Highlighted:
    """Highlight `table = typer.type_texts(texts)`. Pass the same `ids` and `titles`, if it was given any."""
    documents = [
        {
            "doc_id": str(row if ids is None else ids[row]),
            "title": None if titles is None else titles[row],
            "text": text,
        }
        for row, text in enumerate(texts)
    ]
    mentions = defaultdict(list)
    for mention in table.to_pylist():
        mentions[mention["doc_id"]].append(mention)
    if unknown := mentions.keys() - {document["doc_id"] for document in documents}:
        raise NfetcError(f"The table has mentions of document {min(unknown)!r}. Give show() the ids that it was given.")
    return Highlighted([(document, mentions[document["doc_id"]]) for document in documents])


def _walk(
    document: Row, field: str, mentions: list[Row]
) -> Iterator[tuple[Literal["text", "open", "close"], str, Row]]:
    """The field as properly nested steps. A mention that crosses the end of an earlier one is cut there."""
    text = document.get(field) or ""
    ordered = sorted((row for row in mentions if row["field"] == field), key=lambda row: (row["start"], -row["end"]))
    enclosing: list[tuple[int, Row]] = []
    position = 0
    for mention in [*ordered, None]:
        start = len(text) if mention is None else mention["start"]
        while enclosing and (mention is None or enclosing[-1][0] <= start):
            end, closed = enclosing.pop()
            yield "text", text[position:end], closed
            yield "close", "", closed
            position = end
        yield "text", text[position:start], {}
        position = start
        if mention is not None:
            enclosing.append((min(mention["end"], enclosing[-1][0]) if enclosing else mention["end"], mention))
            yield "open", "", mention
