import json
import shutil
from pathlib import Path

import pytest

import nfetc_conf
from nfetc_core import Typer, bundle
from nfetc_core.errors import NfetcError


@pytest.fixture
def copy(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "bundle")


def test_a_bundle_holds_no_pickle_and_opens_anywhere(copy, tiny_bundle):
    assert {path.suffix for path in copy.iterdir()} == {".safetensors", ".json", ".txt", ".md"}
    assert Typer.load(copy).digest == Typer.load(tiny_bundle).digest


def test_a_damaged_file_is_named(copy):
    (copy / bundle.WEIGHTS_FILE).write_bytes((copy / bundle.WEIGHTS_FILE).read_bytes()[:-1])
    with pytest.raises(NfetcError, match=r"weights\.safetensors does not match"):
        Typer.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / bundle.MANIFEST_FILE).write_text(json.dumps({"format_version": bundle.FORMAT_VERSION + 1}))
    with pytest.raises(NfetcError, match="Upgrade nfetc"):
        Typer.load(copy)


def test_only_a_bundle_is_ever_replaced(copy):
    bundle.check_replaceable(copy)
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(NfetcError, match="not a bundle's"):
        bundle.check_replaceable(copy)


def test_the_starter_is_small_and_credits_its_sources(starter):
    assert sum(path.stat().st_size for path in nfetc_conf.STARTER.iterdir()) <= 40_000_000
    card = (nfetc_conf.STARTER / bundle.CARD_FILE).read_text()
    assert all(f"| {source.name} | {source.licence} |" in card for source in starter.manifest.sources)
    assert "not stated" not in card


@pytest.mark.parametrize("fast", [True, False])
def test_a_bundle_of_format_1_keeps_its_digest_and_its_answers(fast):
    """Release 0.1.0 trained it, from recipe `tiny` with random vectors, and wrote its answers."""
    folder = Path(__file__).parent / "released" / "format-1"
    then, typer = json.loads(folder.with_suffix(".json").read_text()), Typer.load(folder, "cpu", fast=fast)
    assert (typer.manifest.format_version, typer.digest) == (1, then["digest"])
    now = typer.type_texts([then["text"]]).select(["text", "type", "scores"]).to_pylist()
    assert now == [row | {"scores": pytest.approx(row["scores"], abs=0.05)} for row in then["mentions"]]
