"""JSON Lines, and JSON: one object, several, an array of them, or an object around such an array."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from nfetc_core.crawl.fields import has_text_field
from nfetc_core.crawl.records import BAD_ENCODING, TOO_LARGE, Entry, ReadOptions, Unreadable, is_unicode
from nfetc_core.crawl.streams import BoundedText, ends_line, join_lines, open_text, read_pieces

# Unlike the faster parsers, this one takes the NaN that pandas writes, long integer ids and raw tabs.
_decode = json.JSONDecoder(strict=False).decode
_SPREAD_OVER_LINES = re.compile(r"\s*(\[\s*(\{|$)|\{\s*$)")
_REST_OF_STRING = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_INSIDE_OBJECT = re.compile(r'["{}]')
_BETWEEN_OBJECTS = re.compile(r'["{\[\]]|[^\s,"{\[\]]+')
_NOT_AN_OBJECT = Unreadable("the record is not a JSON object")


def read_json_lines(uri: str, options: ReadOptions) -> Iterator[Entry]:
    return _read(uri, options, lines_expected=True)


def read_json(uri: str, options: ReadOptions) -> Iterator[Entry]:
    return _read(uri, options, lines_expected=False)


def _read(uri: str, options: ReadOptions, *, lines_expected: bool) -> Iterator[Entry]:
    """Both layouts are found under both extensions, so the first line decides."""
    with open_text(uri, options.encoding) as text:
        pieces = read_pieces(text)
        start, first = next(((line, piece) for line, piece in enumerate(pieces, 1) if piece.strip()), (1, ""))
        pieces = chain([first], pieces)
        lines_expected = lines_expected or first.rstrip().endswith("}") or not is_unicode(first)
        by_line = lines_expected and not _SPREAD_OVER_LINES.match(first)
        for line, source in enumerate(join_lines(pieces), start) if by_line else _split_objects(pieces, start):
            if isinstance(source, Unreadable):
                yield line, source
            elif source is None:
                yield line, TOO_LARGE
            elif not source.isspace():
                yield from _parse(line, source, options)


def _parse(line: int, source: str, options: ReadOptions) -> Iterator[Entry]:
    try:
        value = _decode(source)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply or has too long a number").removesuffix(" at")
        readable = is_unicode(source) and "\0" not in source
        yield line, Unreadable(f"invalid JSON: {cause.removesuffix(' starting')}") if readable else BAD_ENCODING
        return
    values = [value]
    if isinstance(value, dict) and not has_text_field(value, options):
        lists = [
            items
            for items in value.values()
            if isinstance(items, list) and items and isinstance(items[0], dict) and has_text_field(items[0], options)
        ]
        values = lists[0] if len(lists) == 1 else values
    for value in values:
        yield line, value if isinstance(value, dict) else _NOT_AN_OBJECT


def _split_objects(pieces: Iterable[str], line: int) -> Iterator[tuple[int, str | Unreadable | None]]:
    """The source of each outermost object, so that a bad or huge one costs only itself."""
    source = BoundedText()
    depth = open_arrays = 0
    in_string = escaped = False
    first_line = line
    for piece in pieces:
        begin, position, escaped = 0, int(escaped), False
        while position < len(piece):
            if in_string:
                position = _REST_OF_STRING.match(piece, position).end()  # type: ignore[union-attr]
                in_string, escaped = not piece.startswith('"', position), piece.startswith("\\", position)
                position += 1
                continue
            found = (_INSIDE_OBJECT if depth else _BETWEEN_OBJECTS).search(piece, position)
            if found is None:
                break
            mark, position = found[0], found.end()
            in_string = mark == '"'
            if mark == "{":
                if not depth:
                    begin, first_line = found.start(), line
                depth += 1
            elif depth:
                depth -= mark == "}"
                if not depth:
                    source.add(piece[begin:position])
                    yield first_line, source.take()
            elif mark in ("[", "]"):
                open_arrays += 1 if mark == "[" else -1
            else:
                yield line, _NOT_AN_OBJECT
        if depth:
            source.add(piece[begin:])
        line += ends_line(piece)
    if depth or open_arrays > 0:
        yield first_line, Unreadable("invalid JSON: the file ends inside an object or array")
