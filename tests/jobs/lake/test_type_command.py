import csv
import io
import json

import pytest
from click.testing import CliRunner

from nfetc_jobs.cli import main
from tests.command_line import nfetc
from tests.jobs.lake.nights import GERMAN, MERKEL, write_jsonl


def test_standard_input_is_one_text(starter):
    result = CliRunner().invoke(main, ["type", "-"], input=f"\ufeff😀 {MERKEL}\r\n".encode())
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    expected = starter.type_texts([f"😀 {MERKEL}\n"], ids=[rows[0]["doc_id"]])
    assert rows == expected.to_pylist()


def test_a_crawls_text_stays_text_in_every_format(tmp_path):
    feed = write_jsonl(tmp_path / "a.jsonl", {"id": "=1+1", "text": f"{MERKEL} <script>\x1b[2J [bold]"})
    rows = list(csv.DictReader(io.StringIO(nfetc("type", feed, "--format", "csv").stdout)))
    assert {row["doc_id"] for row in rows} == {"'=1+1"}
    assert "&lt;script&gt;" in nfetc("type", feed, "--format", "html").stdout
    shown = nfetc("type", feed, "--format", "text").stdout
    assert "[bold]" in shown
    assert "\x1b" not in shown


def test_what_was_not_typed_is_said(tmp_path):
    (tmp_path / "de.txt").write_text(GERMAN)
    result = nfetc("type", tmp_path / "de.txt")
    assert (result.stdout, result.stderr) == ("", "1 record read: 0 typed, 1 skipped\n")
    (tmp_path / "a.csv").write_text("id,story\n1,Hello.\n")
    assert "a.csv:2: no text field" in nfetc("type", tmp_path / "a.csv", exit_code=2).stderr


def test_own_types_are_refused_by_a_model_with_fixed_ones(tmp_path):
    (tmp_path / "types.txt").write_text("chancellor\n")
    feed = write_jsonl(tmp_path / "a.jsonl", {"text": MERKEL})
    assert "has fixed types" in nfetc("type", feed, "--types", tmp_path / "types.txt", exit_code=2).stderr


@pytest.mark.slow
def test_a_model_that_reads_type_names_answers_in_the_users_own(tmp_path):
    from nfetc_core.training import train_bundle

    model = 'model={architecture="type-names", encoder="sentence-transformers/all-MiniLM-L6-v2"}'
    bundle = train_bundle("tiny", out=tmp_path / "bundle", overrides=[model, "training.epochs=1"])
    (tmp_path / "types.txt").write_text("\ufeffhead of state\r\n\r\ncapital city\r\n")
    feed = write_jsonl(tmp_path / "a.jsonl", {"text": MERKEL})
    lines = nfetc("type", feed, "--model", bundle, "--types", tmp_path / "types.txt").stdout.splitlines()
    assert lines
    assert {name for line in lines for name in json.loads(line)["types"]} <= {"head of state", "capital city"}
