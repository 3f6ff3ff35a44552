"""A mention's kind, where the data has no parts of speech."""

PRONOUNS = frozenset(
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself "  # noqa: SIM905
    "she her hers herself it its itself they them their theirs themselves".split()
)
_FUNCTION_WORDS = frozenset("the a an of and for de in on at 's".split())  # noqa: SIM905


def guess_kind(tokens: list[str]) -> str:
    if len(tokens) == 1 and tokens[0].lower() in PRONOUNS and tokens[0] != "US":
        return "pronoun"
    content = [token for token in tokens if token[0].isalpha() and token.lower() not in _FUNCTION_WORDS]
    return "named" if content and all(token[0].isupper() for token in content) else "nominal"
