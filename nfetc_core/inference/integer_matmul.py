"""An exact int8 matrix product. Integer sums do not depend on their order, so no row depends on its batch.

`torch._int_mm` would serve, but without AVX-512 VNNI it falls back to a scalar loop, and it costs an import of torch.
This one sums in 16-bit lanes, which doubles its speed, and scales the weights so that no input can overflow a lane.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nfetc_core.compiled import Array, kernel

INPUT_RANGE, INPUT_ZERO = 63, 64  # an input in [-1, 1] is stored as the byte 64 + 63 * input
TILE_ROWS, TILE_COLUMNS, TILE_DEPTH = 4, 16, 64
_LANE_BUDGET = np.iinfo(np.int16).max // INPUT_RANGE  # the most that one lane's weights may add up to

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_BYTES, _LANES, _SUMS = ir.VectorType(_I8, 32), ir.VectorType(_I16, 16), ir.VectorType(_I32, 8)


class Packed(NamedTuple):
    weights: Array  # (panels, blocks, steps, columns, 4 inputs), int8
    seeds: Array  # (panels, blocks, columns, 2 lanes), int16: each lane starts by cancelling INPUT_ZERO
    scales: Array  # (outputs,): what one unit of a sum is worth


def pack(weight: Array) -> Packed:
    """From (outputs, inputs). A lane sums one pair from each four inputs of a block."""
    padded = np.pad(weight, [(0, -len(weight) % TILE_COLUMNS), (0, -weight.shape[1] % TILE_DEPTH)])
    by_lane = padded.reshape(len(padded), -1, TILE_DEPTH // 4, 2, 2)
    # Rounding adds at most a half to each of a lane's weights.
    fits_lane = np.abs(by_lane).sum(axis=(2, 4)).max(axis=(1, 2)) / (_LANE_BUDGET - TILE_DEPTH / 4)
    scales = np.maximum(np.maximum(fits_lane, np.abs(padded).max(axis=1) / 127), 1e-12)
    values = np.rint(by_lane / scales[:, None, None, None, None]).astype(np.int64)
    values = values.reshape(-1, TILE_COLUMNS, *values.shape[1:]).transpose(0, 2, 3, 1, 4, 5)
    weights, seeds = values.reshape(*values.shape[:4], 4), -INPUT_ZERO * values.sum(axis=(2, 5))
    scales = scales[: len(weight)] / INPUT_RANGE
    return Packed(weights.astype(np.int8, order="C"), seeds.astype(np.int16, order="C"), scales.astype(np.float32))


def _multiply_pairs(context: Any, builder: Any, left: Any, right: Any, result: Any) -> Any:
    """Multiply two vectors and add neighbours, in lanes twice as wide: one instruction with AVX2, or portable IR."""
    if "+avx2" in context.codegen().magic_tuple()[2]:
        name = "llvm.x86.avx2.pmadd.wd" if result is _SUMS else "llvm.x86.avx2.pmadd.ub.sw"
        signature = ir.FunctionType(result, [left.type, right.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [left, right])
    wide, count = ir.VectorType(result.element, 2 * result.count), result.count
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    picks = (ir.Constant(ir.VectorType(_I32, count), list(range(first, 2 * count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    inputs, weights, seeds, sums = (
        context.make_array(signature.args[index])(context, builder, arguments[index]) for index in range(4)
    )
    row, panel = arguments[4:]
    blocks = builder.extract_value(weights.shape, 1)
    halves, rows = range(TILE_COLUMNS // _SUMS.count), [builder.add(row, _I64(offset)) for offset in range(TILE_ROWS)]

    def pointer(origin: Any, offset: int, kind: Any) -> Any:
        return builder.bitcast(builder.gep(origin, [_I64(offset)]), kind.as_pointer())

    def within(array: Any, index: Any, column: Any, size: int) -> Any:
        start = builder.mul(index, builder.extract_value(array.shape, 1))
        return builder.gep(array.data, [builder.add(start, builder.mul(column, _I64(size)))])

    origins = [within(sums, index, panel, TILE_COLUMNS) for index in rows]
    totals = [pointer(origin, half * _SUMS.count, _SUMS) for origin in origins for half in halves]
    for total in totals:
        builder.store(_SUMS(None), total, align=4)
    with cgutils.for_range(builder, blocks) as block:
        place = builder.add(builder.mul(panel, blocks), block.index)
        factors = builder.gep(weights.data, [builder.mul(place, _I64(TILE_DEPTH * TILE_COLUMNS))])
        starts = builder.gep(seeds.data, [builder.mul(place, _I64(2 * TILE_COLUMNS))])
        seeded = [builder.load(pointer(starts, half * _LANES.count, _LANES), align=2) for half in halves]
        lanes = [cgutils.alloca_once_value(builder, seed) for _ in rows for seed in seeded]
        lines = [within(inputs, index, block.index, TILE_DEPTH) for index in rows]
        with cgutils.for_range_slice(builder, _I64(0), _I64(TILE_DEPTH), _I64(4)) as (step, _):
            here = builder.gep(factors, [builder.mul(step, _I64(TILE_COLUMNS))])
            columns = [builder.load(pointer(here, half * _BYTES.count, _BYTES), align=1) for half in halves]
            for index, line in enumerate(lines):
                four = builder.load(pointer(builder.gep(line, [step]), 0, _I32), align=1)
                spread = builder.insert_element(_SUMS(None), four, _I32(0))
                spread = builder.bitcast(builder.shuffle_vector(spread, spread, _SUMS(None)), _BYTES)
                for lane, column in zip(lanes[index * len(halves) :], columns, strict=False):
                    builder.store(
                        builder.add(builder.load(lane), _multiply_pairs(context, builder, spread, column, _LANES)), lane
                    )
        for total, lane in zip(totals, lanes, strict=True):
            widened = _multiply_pairs(context, builder, builder.load(lane), _LANES([1] * _LANES.count), _SUMS)
            builder.store(builder.add(builder.load(total, align=4), widened), total, align=4)
    return context.get_dummy_value()


def _type_tile(context: Any, inputs: Any, weights: Any, seeds: Any, sums: Any, row: Any, panel: Any) -> Any:
    return types.void(inputs, weights, seeds, sums, types.int64, types.int64), _emit_tile


_tile = intrinsic(_type_tile)


@kernel
def multiply(inputs: Array, weights: Array, seeds: Array, sums: Array, rows: int) -> None:
    """sums[:rows] = (inputs[:rows] - INPUT_ZERO) @ weights. Both are contiguous, with room for whole tiles."""
    for panel in range(len(weights)):
        for row in range(0, rows, TILE_ROWS):
            _tile(inputs, weights, seeds, sums, row, panel)
