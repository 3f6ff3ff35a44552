"""Invented news, and random texts made from awkward pieces."""

from hypothesis import strategies as st

ARTICLES = [
    "Angela Merkel met Barack Obama in Berlin on Tuesday. Merkel said that Microsoft would build the plant.",
    "LONDON (Reuters) - Shares in Vodafone fell. The striker said she would appeal to FIFA.\n\nChelsea won 2-1.",
    "",
    "Rain 🌧️ closed roads in São Paulo, and Dr. Maria Silva flew to the U.S. with the Red Cross.",
]
_PIECES = [
    *"Angela Merkel Paris Boeing the of said U.S. Mr. don't O'Neill 1,000.5 AT&T Bogota\u0301 東京 🚀 ❤️ 👩‍👩‍👧".split(),  # noqa: SIM905
    *[" ", " ", " ", "\n", "\r\n", "\n\n", "\t", "\u00a0", "\u200b", "\0", ".", ". ", ", ", "’s", "“", "--", "-"],
]
texts = st.one_of(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join), st.text(max_size=30))
