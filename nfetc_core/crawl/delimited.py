"""CSV and TSV with a header, whose text may span lines."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from nfetc_core.crawl.fields import has_text_field
from nfetc_core.crawl.records import (
    BAD_ENCODING,
    MAX_DOCUMENT_BYTES,
    TOO_LARGE,
    Entry,
    ReadOptions,
    Unreadable,
    is_unicode,
)
from nfetc_core.crawl.streams import BoundedText, ends_line, open_text, read_pieces

_DELIMITERS = ",\t;|"
_MAX_LINES_ABOVE_HEADER = 20
_MAX_HEADER_CHARACTERS = 1 << 16


def read_csv(uri: str, options: ReadOptions) -> Iterator[Entry]:
    return _read(uri, options, delimiters=_DELIMITERS)


def read_tsv(uri: str, options: ReadOptions) -> Iterator[Entry]:
    return _read(uri, options, delimiters="\t" + _DELIMITERS)


def _read(uri: str, options: ReadOptions, *, delimiters: str) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    with open_text(uri, options.encoding) as text:
        pieces = read_pieces(text)
        top = list(islice(pieces, _MAX_LINES_ABOVE_HEADER))
        if not any(piece.strip() for piece in top):
            return
        index, delimiter, names = _find_header(top, delimiters, options)
        if not is_unicode(top[index]) or "\0" in top[index]:
            yield index + 1, BAD_ENCODING
            return
        # A file saved with Windows line ends has them inside its quoted text too.
        line_end = top[index][len(top[index].rstrip("\r\n")) :] or "\n"
        padded = delimiter != "\t" and f"{delimiter} " in top[index]
        body = chain(top[index + 1 :], pieces)
        rows = _Rows(body, line=index + 2, delimiter=delimiter, width=len(names), padded=padded)
        keys = [name + " " * names[:column].count(name) for column, name in enumerate(names)]  # keeps repeats apart
        for line, cells in rows:
            if isinstance(cells, Unreadable):
                yield line, cells
            elif not any(cell.strip() for cell in cells) or cells == names:
                continue
            elif len(cells) < _filled_width(names) or _filled_width(cells) > len(names):
                yield line, Unreadable(f"the row has {len(cells)} fields and the header {len(names)}; check its quotes")
            else:
                yield line, {key: cell.replace(line_end, "\n") for key, cell in zip(keys, cells, strict=False)}


def _filled_width(cells: list[str]) -> int:
    return max((column for column, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _find_header(top: list[str], delimiters: str, options: ReadOptions) -> tuple[int, str, list[str]]:
    """The first line that names a text column, else the first line with anything on it."""
    candidates = [
        (
            index,
            delimiter,
            next(csv.reader([piece[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)),
        )
        for index, piece in enumerate(top)
        if piece.strip(" \r\n" + delimiters) and not piece.lower().startswith("sep=")
        for delimiter in delimiters
    ] or [(0, ",", [])]
    named = [candidate for candidate in candidates if has_text_field(candidate[2], options)]
    return min(named or candidates, key=lambda candidate: (candidate[0], -len(candidate[2])))


class _Rows:
    """Finds where each row ends before parsing it, so that a bad or huge row costs only itself."""

    def __init__(self, pieces: Iterator[str], *, line: int, delimiter: str, width: int, padded: bool) -> None:
        self.pieces, self.line, self.delimiter, self.width, self.padded = pieces, line, delimiter, width, padded
        self.replayed: deque[str] = deque()
        self.opening_quote = re.compile(rf'(?:^|{re.escape(delimiter)}) *"')
        self.rest_of_quote = re.compile(r'(?:[^"]++|"")*+"')

    def __iter__(self) -> Iterator[tuple[int, list[str] | Unreadable]]:
        while True:
            line, row = self.line, self._next_row()
            if not row.size:
                return
            pieces, source = row.pieces, row.take()
            cells = TOO_LARGE if source is None else self._parse(source)
            # Much TSV is written with no quoting at all, and a text may well open with a quotation mark.
            if self.delimiter == "\t" and source and (isinstance(cells, Unreadable) or len(cells) != self.width):
                literal = pieces[0].rstrip("\r\n").split("\t")
                if len(literal) == self.width and ends_line(pieces[0]):
                    cells, self.line = literal, line + 1
                    self.replayed.extendleft(reversed(pieces[1:]))
            yield line, cells

    def _next_row(self) -> BoundedText:
        row, quoted = BoundedText(), False
        while piece := (self.replayed.popleft() if self.replayed else next(self.pieces, "")):
            row.add(piece)
            position = 0
            while found := (self.rest_of_quote.match if quoted else self.opening_quote.search)(piece, position):
                quoted, position = not quoted, found.end()
            if ends_line(piece):
                self.line += 1
                if not quoted:
                    break
        return row

    def _parse(self, source: str) -> list[str] | Unreadable:
        try:
            return next(csv.reader([source], delimiter=self.delimiter, skipinitialspace=self.padded, strict=True))
        except csv.Error:
            return Unreadable("the row has an unclosed or stray quotation mark")
