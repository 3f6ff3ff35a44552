"""An exact integer matrix product, for int8 weights and 12-bit inputs.

Integer sums do not depend on their order, so no row depends on its batch. `torch._int_mm` would do the same, but
without AVX-512 VNNI it falls back to a scalar loop, and it costs an import of torch.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nfetc_core.compiled import Array, kernel

TILE_ROWS, TILE_COLUMNS = 4, 16  # as many sums as eight 256-bit registers hold
INPUT_RANGE = 2047
_WEIGHT_RANGE, _LANES, _BLOCK_ROWS = 127, 8, 32
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_PAIRS, _SUMS = ir.VectorType(_I16, 2 * _LANES), ir.VectorType(_I32, _LANES)


def _multiply_pairs(context: Any, builder: Any, left: Any, right: Any) -> Any:
    """Multiply 16-bit lanes and add neighbours: one instruction with AVX2, portable IR elsewhere."""
    if "+avx2" in context.codegen().magic_tuple()[2]:
        signature = ir.FunctionType(_SUMS, [_PAIRS, _PAIRS])
        pmaddwd = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.pmadd.wd")
        return builder.call(pmaddwd, [left, right])
    wide = ir.VectorType(_I32, 2 * _LANES)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    lanes = (ir.Constant(_SUMS, list(range(first, 2 * _LANES, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, lane) for lane in lanes))


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    inputs, weights, sums = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3))
    row, panel = arguments[3:]
    depth, columns = builder.extract_value(inputs.shape, 1), builder.extract_value(sums.shape, 1)

    def address(array: Any, major: Any, stride: Any, minor: Any, kind: Any) -> Any:
        element = builder.gep(array.data, [builder.add(builder.mul(major, stride), minor)])
        return builder.bitcast(element, kind.as_pointer())

    rows = [builder.add(row, _I64(offset)) for offset in range(TILE_ROWS)]
    halves = range(TILE_COLUMNS // _LANES)
    totals = [[cgutils.alloca_once_value(builder, _SUMS(None)) for _ in halves] for _ in rows]
    with cgutils.for_range_slice(builder, _I64(0), depth, _I64(2)) as (step, _):
        line = builder.add(builder.mul(panel, depth), step)
        packed = [address(weights, line, _I64(TILE_COLUMNS), _I64(2 * _LANES * half), _PAIRS) for half in halves]
        factors = [builder.load(pointer, align=2) for pointer in packed]
        for index, row_totals in zip(rows, totals, strict=True):
            pair = builder.load(address(inputs, index, depth, step, _I32), align=2)
            spread = builder.insert_element(_SUMS(None), pair, _I32(0))
            spread = builder.bitcast(builder.shuffle_vector(spread, spread, _SUMS(None)), _PAIRS)
            for total, factor in zip(row_totals, factors, strict=True):
                builder.store(
                    builder.add(builder.load(total), _multiply_pairs(context, builder, spread, factor)), total
                )
    for index, row_totals in zip(rows, totals, strict=True):
        for half, total in enumerate(row_totals):
            column = builder.add(builder.mul(panel, _I64(TILE_COLUMNS)), _I64(_LANES * half))
            builder.store(builder.load(total), address(sums, index, columns, column, _SUMS), align=4)
    return context.get_dummy_value()


_tile = intrinsic(
    lambda _, inputs, weights, sums, row, panel: (
        types.void(inputs, weights, sums, types.int64, types.int64),
        _emit_tile,
    )
)


@kernel
def multiply(inputs: Array, weights: Array, sums: Array, rows: int) -> None:
    """sums[:rows] = inputs[:rows] @ weights. Both arrays are contiguous, with room for whole tiles."""
    for panel in range(len(weights)):
        for row in range(0, rows, TILE_ROWS):
            _tile(inputs, weights, sums, row, panel)


def pack(weight: Array) -> tuple[Array, Array]:
    """(outputs, inputs) -> int8 values laid out for `multiply`, and each output's scale."""
    scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _WEIGHT_RANGE
    values = np.rint(weight / scales[:, None]).astype(np.int16)
    values = np.pad(values, [(0, -len(values) % TILE_COLUMNS), (0, values.shape[1] % 2)])
    panels = values.reshape(-1, TILE_COLUMNS, values.shape[1] // 2, 2).transpose(0, 2, 1, 3)
    return np.ascontiguousarray(panels), scales.astype(np.float32)


@kernel
def _quantise(values: Array, fixed: Array) -> float:
    # Without their sign, floats sort as their bits do, and an integer maximum vectorises.
    bits, largest = values.view(np.int32), np.full(1, 1e-12, np.float32)
    peak = largest.view(np.int32)[0]
    for index in range(len(bits)):
        peak = max(peak, np.int32(bits[index] & 0x7FFFFFFF))
    largest.view(np.int32)[0] = peak
    factor = np.float32(INPUT_RANGE) / largest[0]
    for index in range(len(values)):
        fixed[index] = np.int32(np.rint(values[index] * factor))
    return np.float32(1) / factor  # type: ignore[no-any-return]


@kernel
def _linear(inputs: Array, weights: Array, scales: Array, bias: Array, floor: float, outputs: Array) -> None:
    fixed = np.zeros((_BLOCK_ROWS, 2 * weights.shape[1]), np.int16)
    sums = np.empty((_BLOCK_ROWS, TILE_COLUMNS * len(weights)), np.int32)
    units = np.full(_BLOCK_ROWS, 1 / INPUT_RANGE, np.float32)
    for first in range(0, len(inputs), _BLOCK_ROWS):
        rows = min(_BLOCK_ROWS, len(inputs) - first)
        for row in range(rows):
            units[row] = _quantise(inputs[first + row], fixed[row])
        multiply(fixed, weights, sums, rows)
        for row in range(rows):
            output, total, unit = outputs[first + row], sums[row], units[row]
            for column in range(len(output)):
                output[column] = max(np.float32(total[column]) * unit * scales[column] + bias[column], floor)


class Int8Linear:
    def __init__(self, weight: Array, bias: Array, *, relu: bool = False) -> None:
        self.weights, self.scales = pack(weight)
        self.bias, self.floor = bias, np.float32(0 if relu else np.finfo(np.float32).min)

    def __call__(self, inputs: Array) -> Array:
        """(rows, inputs) -> (rows, outputs). Each row has its own scale."""
        outputs = np.empty((len(inputs), len(self.bias)), np.float32)
        _linear(inputs, self.weights, self.scales, self.bias, self.floor, outputs)  # type: ignore[arg-type]
        return outputs
