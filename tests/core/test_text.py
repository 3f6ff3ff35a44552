import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core.text import count_words, join_tokens, split_sentences, tokenize
from nfetc_core.text.sentences import MAX_SENTENCE_TOKENS
from tests.sample_text import texts


def words(text):
    tokens = tokenize([text])
    return tokens.words.take(tokens.word_ids).to_pylist()


def sentences(text):
    tokens = tokenize([text])
    offsets = split_sentences(tokens).offsets
    return [text[a:b] for a, b in zip(tokens.starts[offsets[:-1]], tokens.ends[offsets[1:] - 1], strict=True)]


@given(texts)
def test_tokens_are_ordered_and_leave_out_no_letter_or_digit(text):
    tokens = tokenize([text])
    assert (tokens.starts < tokens.ends).all() and (tokens.ends[:-1] <= tokens.starts[1:]).all()
    covered = {at for start, end in zip(tokens.starts, tokens.ends, strict=True) for at in range(start, end)}
    assert {at for at, sign in enumerate(text) if sign.isalnum()} <= covered <= set(range(len(text)))
    slices = tokens.slices(np.zeros(len(tokens.starts), int), tokens.starts, tokens.ends)
    assert slices.to_pylist() == [text[a:b] for a, b in zip(tokens.starts, tokens.ends, strict=True)]


@given(st.lists(texts, max_size=4))
def test_a_text_is_cut_alike_alone_and_in_company(batch):
    tokens = tokenize(batch)
    assert tokens.words.take(tokens.word_ids).to_pylist() == [word for text in batch for word in words(text)]
    assert len(split_sentences(tokens)) == sum(len(sentences(text)) for text in batch)


@given(st.lists(texts, max_size=4))
def test_words_are_counted_as_str_split_counts_them(batch):
    assert count_words(batch).tolist() == [len(text.split()) for text in batch]


def test_treebank_tokens_and_raw_text_reach_the_model_alike():
    treebank = ["``", "Zoe", "'s", "co", "-", "op", "-LRB-", "U.S.", "-RRB-", "did", "n't", "--", "no", "''"]
    assert words(join_tokens(treebank)[0]) == words("“Zoë’s co-op (U.S.) did\u200bn’t — no”")


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Smith left the U.S. on Monday. ", "He came back."],
        ['"Go home." ', "She did."],
        ["Talks resume\r\n\r\n", "Delegates met."],
        ["The plan was rejected on Friday by Angela\nMerkel, who then flew to Paris."],
    ],
)
def test_sentences_end_where_a_reader_would_stop(expected):
    assert sentences("".join(expected)) == [sentence.strip() for sentence in expected]


def test_a_text_with_no_sentence_end_is_cut_into_bounded_pieces():
    offsets = split_sentences(tokenize(["word " * 1000])).offsets
    assert offsets[-1] == 1000 and np.diff(offsets).max() <= MAX_SENTENCE_TOKENS
