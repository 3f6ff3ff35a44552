import datetime as dt

from hypothesis import given
from hypothesis import strategies as st

from nfetc_core.crawl.identity import Claim, judge


def claim(text, url=None, hour=None):
    date = None if hour is None else dt.datetime(2024, 3, 1, hour, tzinfo=dt.UTC)
    return Claim("typed", "7", f"7~{url or text}", text, date)


claims = st.lists(
    st.builds(claim, st.sampled_from("ABC"), st.sampled_from([None, "u", "v"]), st.none() | st.integers(0, 2)),
    min_size=1,
)


def test_the_newest_text_of_a_url_wins_even_when_it_is_an_old_text_again():
    assert judge([claim("A", "u", 1), claim("B", "u", 2)]) == [("superseded", None), ("typed", "7")]
    assert judge([claim("A", "u", 2), claim("B", "u", 1)]) == [("typed", "7"), ("superseded", None)]
    assert judge([claim("A", "u"), claim("B", "u"), claim("A", "u")]) == [
        ("typed", "7"),
        ("superseded", None),
        ("duplicate", None),
    ]


def test_stories_that_share_an_id_are_all_kept_and_the_first_keeps_the_id():
    assert [v.doc_id for v in judge([claim("A", "u"), claim("B", "v"), claim("C"), claim("A", "w")])] == [
        "7",
        "7~v",
        "7~C",
        None,
    ]


@given(claims)
def test_ids_and_texts_are_distinct_and_only_a_recrawl_loses_a_text(claims):
    kept = {verdict.doc_id: c.text_hash for c, verdict in zip(claims, judge(claims), strict=True) if verdict.doc_id}
    assert "7" in kept
    assert len(set(kept.values())) == len(kept) == sum(verdict.outcome == "typed" for verdict in judge(claims))
    for lost in (c for c in claims if c.text_hash not in kept.values()):
        assert any(c.variant_id == lost.variant_id and c.text_hash in kept.values() for c in claims)
