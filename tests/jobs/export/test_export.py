import ast
import datetime as dt
import json

import pytest
from deltalake import DeltaTable

from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.locks import publishing
from tests.command_line import nfetc, nfetc_json
from tests.marked_text import fill_lake, marked_document

FIRST, SECOND = dt.date(2025, 3, 1), dt.date(2025, 3, 2)
NIGHTS = {
    FIRST: [
        marked_document(
            "a",
            '🚀 [Zoë 𝒜. Ray|/person/actor|0] said "null\\" to [Rocket 🚀 Labs|/organization/company].\nNobody came.',
            title="[Ray|/person/actor|0] visits [Oslo|/location/gpe]",
        ),
        marked_document("empty", "Nothing happened."),
    ],
    SECOND: [marked_document("b", ", ".join(f"[N{number}|/person]" for number in range(20)))],
}
PAIRS = [("Ray", "Oslo"), ("Oslo", "Ray"), ("Zoë 𝒜. Ray", "Rocket 🚀 Labs"), ("Rocket 🚀 Labs", "Zoë 𝒜. Ray")]


@pytest.fixture(scope="module")
def lake(spark, tmp_path_factory):
    return fill_lake(Lake(spark, tmp_path_factory.mktemp("lake")), NIGHTS)


def arguments(lake, form, out, date=FIRST):
    return ["--lake", lake.root, "--date", date, "--format", form, "--out", out]


@pytest.fixture(scope="module")
def exported(lake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for form in ("opennre", "tacred", "docred"):
        nfetc("export", *arguments(lake, form, folder / f"{form}.json"))
    files = {path.stem: path.read_text("utf-8") for path in folder.iterdir()}
    # OpenNRE reads each line as Python.
    lines = [ast.literal_eval(line) for line in files.pop("opennre").splitlines()]
    return {"opennre": lines} | {form: json.loads(text) for form, text in files.items()}


def test_opennre_offsets_are_exclusive_and_give_back_the_names(exported):
    records = exported["opennre"]
    assert [tuple(" ".join(row["token"][slice(*row[side]["pos"])]) for side in "ht") for row in records] == PAIRS
    assert [(row["h"]["name"], row["t"]["name"]) for row in records] == PAIRS
    assert (records[0]["h"]["types"], records[0]["h"]["scores"]) == (["/person", "/person/actor"], [0.75, 0.5])


def test_tacred_offsets_are_inclusive_and_give_back_the_names(exported):
    def name(row, side):
        return " ".join(row["token"][row[f"{side}_start"] : row[f"{side}_end"] + 1])

    assert [(name(row, "subj"), name(row, "obj")) for row in exported["tacred"]] == PAIRS
    assert exported["tacred"][0]["stanford_ner"] == ["/person/actor", "O", "/location/gpe"]
    assert len({row["id"] for row in exported["tacred"]}) == len(PAIRS)


def test_docred_joins_a_headlines_mention_to_its_entity(exported):
    (record,) = exported["docred"]
    names = [
        [" ".join(record["sents"][it["sent_id"]][slice(*it["pos"])]) for it in group] for group in record["vertexSet"]
    ]
    assert names == [["Ray", "Zoë 𝒜. Ray"], ["Oslo"], ["Rocket 🚀 Labs"]]
    assert record["sents"][-1] == ["Nobody", "came", "."]


def assert_has_structure(ours, sample):
    assert type(ours) is type(sample)
    if isinstance(sample, dict):
        for key, value in sample.items():
            assert_has_structure(ours[key], value)
    elif isinstance(sample, list):
        for item in ours:
            assert_has_structure(item, sample[0])


def test_each_format_has_the_structure_of_its_published_sample(exported, shared_data):
    folder = shared_data / "relations"
    opennre = (folder / "opennre_semeval_val.jsonl").read_text("utf-8").splitlines()
    assert_has_structure(exported["opennre"], [json.loads(opennre[0])])
    assert_has_structure(exported["tacred"], json.loads((folder / "tacred_sample_dev.json").read_bytes()))
    assert_has_structure(exported["docred"], json.loads((folder / "docred_redocred_dev.json").read_bytes()))


def test_delta_replaces_one_date_and_keeps_the_others(lake, tmp_path):
    out = tmp_path / "candidates"
    counts = nfetc_json("export", *arguments(lake, "delta", out, SECOND), "--max-pairs", 30)
    assert counts == {"pairs": 30, "sentences": 1, "filtered_pairs": 0, "capped_pairs": 350, "capped_sentences": 1}
    nfetc("export", *arguments(lake, "delta", out))
    counts = nfetc_json("export", *arguments(lake, "delta", out), "--pair", "/person:/organization")
    assert (counts["pairs"], counts["filtered_pairs"]) == (1, 3)

    table = DeltaTable(out)
    rows = sorted(table.to_pyarrow_table(engine="datafusion").to_pylist(), key=lambda row: row["crawl_date"])
    assert [row["crawl_date"] for row in rows] == [FIRST] + [SECOND] * 30
    assert rows[0]["tokens"][rows[0]["tail"]["token_start"] : rows[0]["tail"]["token_end"]] == ["Rocket", "🚀", "Labs"]
    assert rows[0]["model_version"] == "marked@1"
    assert table.metadata().configuration["nfetc.formatVersion"] == "1"
    assert not any("Zoë" in path.read_text("utf-8") for path in (out / "_delta_log").glob("*.json"))


def test_a_folder_holds_whole_files_and_is_replaced_by_the_next_export(lake, tmp_path):
    for signature, expected in [("*:*", 4), ("/location:/location", 0)]:
        nfetc("export", *arguments(lake, "tacred", tmp_path / "parts"), "--pair", signature)
        parts = [json.loads(path.read_bytes()) for path in (tmp_path / "parts").glob("part-*")]
        assert parts
        assert sum(map(len, parts)) == expected


@pytest.mark.parametrize("form", ["delta", "opennre"])
def test_an_export_never_replaces_other_data(lake, tmp_path, form):
    (tmp_path / "thesis.txt").write_text("mine")
    for out in (tmp_path, lake.path("mentions")):
        assert str(out) in nfetc("export", *arguments(lake, form, out), exit_code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    assert DeltaTable(lake.path("mentions")).version() == 1


def test_a_mistyped_date_or_type_is_an_error_and_erases_nothing(lake, tmp_path):
    out = tmp_path / "pairs.jsonl"
    out.write_text("earlier")
    assert "2025-03-09" in nfetc("export", *arguments(lake, "opennre", out, "2025-03-09"), exit_code=2).stderr
    mistyped = nfetc("export", *arguments(lake, "opennre", out), "--pair", "/person:/organisation", exit_code=2)
    assert "Did you mean '/organization'?" in mistyped.stderr
    assert out.read_text() == "earlier"


def test_a_half_written_night_is_not_exported(lake, tmp_path):
    with publishing(lake, FIRST):
        assert "in progress" in nfetc("export", *arguments(lake, "docred", tmp_path / "out.json"), exit_code=2).stderr
