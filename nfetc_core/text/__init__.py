"""Sentences and tokens, with offsets. Training and serving share this one tokeniser."""

from nfetc_core.text.characters import as_strings, count_words
from nfetc_core.text.pretokenized import join_tokens
from nfetc_core.text.sentences import Sentences, split_sentences
from nfetc_core.text.tokens import Tokens, tokenize

__all__ = ["Sentences", "Tokens", "as_strings", "count_words", "join_tokens", "split_sentences", "tokenize"]
