"""The int8 and CUDA passes are held to the plain model's answers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nfetc_core import Typer
from nfetc_core.errors import NfetcError
from nfetc_core.inference.integer_matmul import INPUT_RANGE, INPUT_ZERO, TILE_COLUMNS, TILE_DEPTH, multiply, pack

DEMO = Path(__file__).parents[3] / "demo" / "articles.jsonl"
ARTICLES = [json.loads(line)["text"] for line in DEMO.read_text().splitlines()]
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"))


def answers(typer):
    return {(r["doc_id"], r["start"], r["end"], r["type"]): r["scores"] for r in typer.type_texts(ARTICLES).to_pylist()}


@pytest.mark.parametrize("mentions", ["named", "all"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_fast_pass_gives_the_plain_models_mentions(device, mentions):
    fast = answers(Typer.load(device=device, mentions=mentions))
    plain = answers(Typer.load(device="cpu", mentions=mentions, fast=False))
    shared = fast.keys() & plain.keys()
    assert len(plain) > 30 and len(shared) >= 0.93 * max(len(fast), len(plain))
    assert np.mean([abs(fast[key][-1] - plain[key][-1]) for key in shared]) < 0.01


@given(st.integers(1, 40), st.integers(1, 200), st.integers(1, 9), st.booleans(), st.integers(0, 99))
def test_the_integer_product_is_exact_even_for_inputs_that_could_overflow(outputs, width, rows, extreme, seed):
    random = np.random.default_rng(seed)
    packed = pack(np.ones((outputs, width)) if extreme else random.normal(size=(outputs, width)))
    panels, blocks = packed.weights.shape[:2]
    signs = random.choice([-1, 1], (12, 1)).repeat(blocks * TILE_DEPTH, axis=1)
    inputs = signs * (INPUT_RANGE if extreme else random.integers(0, INPUT_RANGE + 1, signs.shape))
    sums = np.empty((12, panels * TILE_COLUMNS), np.int32)
    multiply((inputs + INPUT_ZERO).astype(np.uint8), packed.weights, packed.seeds, sums, rows)
    weights = packed.weights.transpose(0, 3, 1, 2, 4).reshape(panels * TILE_COLUMNS, -1).astype(np.int64)
    np.testing.assert_array_equal(sums[:rows], inputs[:rows] @ weights.T)


def test_a_processor_without_avx2_gets_the_same_sums(tmp_path):
    script = """
import numpy as np
from nfetc_core.inference.integer_matmul import multiply, pack
random, sums = np.random.default_rng(0), np.empty((4, 16), np.int32)
multiply(random.integers(1, 128, (4, 128), np.uint8), *pack(random.normal(size=(16, 128)))[:2], sums, 4)
print(sums.tolist())
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    native, portable = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | v) for v in ({}, generic)
    )
    assert native == portable


def test_out_of_memory_halves_the_batch_and_loses_nothing(monkeypatch):
    typer = Typer.load(device="cpu", fast=False)
    expected, model = answers(typer), typer.pipeline.engine.model
    encode, room = model.encode, 150

    def encode_in_little_memory(batch):
        if batch.tokens.numel() > room:
            raise torch.OutOfMemoryError
        return encode(batch)

    monkeypatch.setattr(model, "encode", encode_in_little_memory)
    assert answers(typer).keys() == expected.keys()
    room = 0
    with pytest.raises(NfetcError, match="no memory for one sentence"):
        answers(typer)
