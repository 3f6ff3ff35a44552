import csv
import datetime as dt
import gzip
import io
import json
import tracemalloc
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core.crawl import streams
from nfetc_core.crawl.records import MAX_DOCUMENT_BYTES

awkward = st.text(st.sampled_from('ab ,;|\t"\\{}[]\n\u2028é😀'), min_size=1).filter(str.strip)
articles = st.lists(awkward, min_size=1, max_size=4).map(
    lambda texts: [{"id": f"n{number}", "text": text} for number, text in enumerate(texts)]
)


def as_csv(rows, **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def simple(records):
    return [{"id": record.record_id, "text": record.text} for record in records]


WAYS_TO_SAVE = {
    "a.jsonl": as_jsonl,
    "windows.jsonl": lambda rows: "\ufeff\r\n" + as_jsonl(rows).replace("\n", "\r\n\r\n"),
    "A.JSONL.GZ": lambda rows: b"".join(gzip.compress(as_jsonl([row]).encode()) for row in rows),
    "a.jsonl.zst": lambda rows: pa.compress(as_jsonl(rows).encode(), "zstd", asbytes=True),
    "lines.json": as_jsonl,
    "array.json": json.dumps,
    "array.jsonl": lambda rows: json.dumps(rows, indent=2),
    "objects.json": lambda rows: "".join(json.dumps(row, indent=1) for row in rows),
    "wrapped.json": lambda rows: json.dumps({"status": "ok", "articles": rows}, indent=1),
    "a.csv": lambda rows: as_csv(rows, lineterminator="\n"),
    "excel.csv": lambda rows: (
        "\ufeffsep=;\nNews;\n\n" + as_csv(rows, delimiter=";", lineterminator="\n") + ";\n\n"
    ).replace("\n", "\r\n"),
    "a.tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "a.parquet": as_parquet,
}


@pytest.mark.parametrize("name", WAYS_TO_SAVE)
@given(rows=articles)
def test_every_way_of_saving_gives_the_same_records(read, name, rows):
    assert simple(read(name, WAYS_TO_SAVE[name](rows))) == rows


@given(rows=articles, size=st.integers(12, 30))
def test_json_is_read_alike_wherever_a_long_line_is_cut(read, rows, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_PIECE_CHARACTERS", size)
        assert simple(read("a.json", json.dumps(rows))) == simple(read("a.jsonl", as_jsonl(rows))) == rows


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "tsv", "parquet", "warc", "html", "txt"])
@given(
    start=st.sampled_from([b"", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"[{", b"text\n", b"WARC/1.0\r\n"]), rest=st.binary()
)
def test_no_bytes_crash_a_reader_or_go_unreported(read, extension, start, rest):
    records = read(f"noise.{extension}", start + rest)
    assert records
    pa.array([value for record in records for value in record if isinstance(value, str)])


def test_usual_field_names_work_in_any_case_and_others_take_a_flag(read):
    row = {" Body": "Hello.", "TITLE": "Hi", "Url": "u", "Date": "Fri, 01 Mar 2024 09:00:00 +0100", "Key": 12.0}
    (record,) = read("a.json", json.dumps(row), id_field="key")
    assert (record.record_id, record.text, record.title, record.url) == ("12", "Hello.", "Hi", "u")
    assert record.date == dt.datetime(2024, 3, 1, 8, tzinfo=dt.UTC)


def test_a_record_with_no_id_takes_its_url_or_else_a_hash_of_its_text(read):
    records = read("a.jsonl", '{"url": "u", "text": "A."}\n{"id": NaN, "text": "A."}\n{"id": 0, "text": "A."}')
    assert [record.record_id for record in records] == ["u", sha256(b"A.").hexdigest()[:32], "0"]


@pytest.mark.parametrize("header", ["id,story,summary", "id,text,body", "id,text,text"])
def test_an_ambiguous_file_gets_a_message_that_lists_its_columns(read, header):
    (record,) = read("a.csv", f"{header}\n1,a,b\n")
    assert "--text-field" in record.reason
    assert record.reason.endswith(", ".join(map(repr, header.split(","))))


@pytest.mark.parametrize("date", ["2024-03-01", "2024-03-01T01:00+01:00", 20240301, 1709251200.0, "1709251200000"])
def test_standard_dates_need_no_flag(read, date):
    assert read("a.json", json.dumps({"text": "A.", "date": date}))[0].date == dt.datetime(2024, 3, 1, tzinfo=dt.UTC)


def test_an_ambiguous_date_is_reported_rather_than_guessed(read):
    (record,) = read("a.csv", "text,date\nA.,01/03/2024")
    assert (record.status, record.date, "--date-format" in record.reason) == ("typed", None, True)
    (record,) = read("a.csv", "text,date\nA.,01/03/2024", date_format="%d/%m/%Y")
    assert (record.date.month, record.reason) == (3, None)


def test_spaces_after_commas_are_dropped_if_the_header_has_them_too(read):
    assert simple(read("a.csv", 'text, id\n"Yes, yes.", 1\n')) == [{"id": "1", "text": "Yes, yes."}]
    assert simple(read("a.csv", "id,text\n1, Indented.\n")) == [{"id": "1", "text": " Indented."}]


def test_a_null_field_does_not_compete_to_be_the_text(read):
    assert read("a.json", '{"text": null, "maintext": "Hello."}')[0].text == "Hello."


def test_a_bad_record_costs_only_itself(read):
    lines = [b'{"text": "cut', b"[1]", b'{"text": 5}', b'{"text": "caf\xe9"}', b"[" * 100_000, b'{"text": "Fine."}']
    records = read("a.jsonl", b"\n".join(lines))
    assert [(record.line, record.status) for record in records] == [
        *((line, "quarantined") for line in range(1, 6)),
        (6, "typed"),
    ]
    records = read("a.csv", 'id,text\n1,"two\nlines",extra\n2,"a" b\n3,5" of snow\n4,"never closed\n')
    assert [(record.line, record.text) for record in records] == [(2, None), (4, None), (5, '5" of snow'), (6, None)]


def test_tsv_without_quoting_keeps_its_quotation_marks(read):
    texts = ['"No," she said.', '"An open quote', "Plain.", 'He said "yes".']
    records = read("a.tsv", "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts)))
    assert [(record.line, record.text) for record in records] == list(enumerate(texts, 2))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "text\nJosé\n"), ("a.jsonl", '{"text": "José"}'), ("a.txt", "José")]
)
def test_another_encoding_is_never_misread_and_takes_a_flag(read, name, content, encoding):
    assert all("--encoding" in record.reason for record in read(name, content.encode(encoding)))
    assert [record.text for record in read(name, content.encode(encoding), encoding=encoding)] == ["José"]


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.jsonl.zst", "array.json"])
def test_a_truncated_file_keeps_its_good_records_and_is_reported(read, name):
    rows = [{"id": f"n{number}", "text": sha256(bytes(number)).hexdigest()} for number in range(6000)]
    codec = {"gz": "gzip", "zst": "zstd"}.get(name.rpartition(".")[2])
    content = pa.compress(as_jsonl(rows).encode(), codec, asbytes=True) if codec else json.dumps(rows)
    *good, last = read(name, content[: len(content) * 3 // 4])
    assert len(good) > 2500
    assert simple(good) == rows[: len(good)]
    assert last.status == "quarantined"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.jsonl.gz", '{"text": "', '"}\n{"text": "Fine."}'),
        ("a.json.gz", '[{"text": "', '"}, {"text": "Fine."}]'),
        ("a.csv.gz", 'id,text\n1,"', '\nstill, inside"\n2,Fine.'),
    ],
)
def test_a_document_over_the_limit_is_quarantined_in_bounded_memory(read, name, before, after):
    filler = gzip.compress(b"a" * MAX_DOCUMENT_BYTES, 1) * 4
    tracemalloc.start()
    huge, fine = read(name, gzip.compress(before.encode()) + filler + gzip.compress(after.encode()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("larger than 32 MiB" in huge.reason, fine.text) == (True, "Fine.")
    assert peak < 2 * MAX_DOCUMENT_BYTES


def test_a_twenty_megabyte_document_is_read(read):
    rows = [{"id": "long", "text": "The talks went on, and on.\n" * 780_000}]
    assert simple(read("a.jsonl", as_jsonl(rows))) == rows


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (
            "Le président a rencontré lundi à Paris les dirigeants des syndicats pour discuter de la réforme.",
            "not_english",
        ),
        ("国务院总理星期一在北京会见了来访的外国代表团，双方就贸易问题交换了意见。", "not_english"),
        ("Vive la France", "typed"),
        (
            "Lionel Messi, Sergio Aguero, Angel Di Maria, Paulo Dybala, Gonzalo Higuain and Marcos Rojo all played.",
            "typed",
        ),
        ("Shr 34 cts vs 1.19 dlrs\x03 Net 807,000 vs 2,858,000 Assets 510.2 mln vs 479.7 mln " * 4, "typed"),
    ],
)
def test_only_text_that_is_surely_not_english_is_skipped(read, text, status):
    assert read("a.txt", text)[0].status == status
