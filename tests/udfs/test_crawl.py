import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from nfetc_udfs.crawl import judge_records


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy")), min_size=1), st.integers(1, 4))
def test_verdicts_do_not_depend_on_where_batches_end(pairs, size):
    rows = [
        {"status": "typed", "record_id": name, "variant_id": f"{name}~{text}", "text_hash": text, "date": None}
        for name, text in sorted(pairs)
    ]
    table = pa.Table.from_pylist(rows)
    whole, cut = (pa.Table.from_batches(judge_records(table.to_batches(limit))) for limit in (None, size))
    assert cut.equals(whole)
    assert whole["outcome"].to_pylist().count("typed") == len(set(pairs))
