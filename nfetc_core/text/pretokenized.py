"""Turns a corpus's own tokens back into text, so that one tokeniser serves every source."""

from collections.abc import Sequence

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}
_JOINS_LEFT = {"n't", "n’t", "N'T", "-"}


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[int], list[int]]:
    """The text, and where each token starts and ends in it."""
    pieces, starts, ends = [], [], []
    length, previous = 0, "-"
    for token in tokens:
        if token not in _JOINS_LEFT and previous != "-":
            pieces.append(" ")
            length += 1
        pieces.append(_ESCAPES.get(token, token))
        starts.append(length)
        length += len(pieces[-1])
        ends.append(length)
        previous = token
    return "".join(pieces), starts, ends
