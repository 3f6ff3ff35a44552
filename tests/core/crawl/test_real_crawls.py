import pytest

from nfetc_core.crawl import Tally, read_documents

# Responses, conversions or rows, as warcio, pandas and json count them.
RECORDS = {
    "aut-example.warc.gz": 299,
    "dolma_cc_en_head-0091.jsonl.gz": 10,
    "dolma_sample-0000.warc.gz": 22,
    "fastwarc_warcfile.warc.gz": 16,
    "newsplease-sample.json": 1,
    "parquet_gneissweb.parquet": 15,
    "realnews_tiny.jsonl": 5,
    "warcio_example-trunc.warc": 1,
    "warcio_example-wget-bad-target-uri.warc.gz": 1,
    "whirlwind.warc.gz": 1,
    "whirlwind.warc.wet.gz": 1,
    "wikinews_2019.csv": 171,
}


@pytest.mark.parametrize("name", RECORDS)
def test_counts_agree_with_other_readers_and_only_the_damaged_file_is_reported(shared_data, name):
    tally = Tally()
    documents = list(read_documents([str(shared_data / "crawl" / name)], tally=tally))
    assert tally.outcomes.pop("quarantined", 0) == len(tally.problems) == ("trunc" in name)
    assert (tally.outcomes.total(), tally.outcomes["typed"]) == (RECORDS[name], len(documents))
