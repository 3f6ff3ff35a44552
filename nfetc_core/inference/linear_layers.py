"""Linear layers for the CPU pass. Unlike BLAS, they give a row the same result in any batch."""

import numpy as np

from nfetc_core.compiled import Array, inline, kernel
from nfetc_core.inference.integer_matmul import INPUT_RANGE, INPUT_ZERO, TILE_COLUMNS, TILE_DEPTH, multiply, pack

_BLOCK_ROWS = 32


@inline
def to_byte(value: np.float32) -> np.int32:
    """[-1, 1] -> what `multiply` reads."""
    return np.int32(value * np.float32(INPUT_RANGE) + np.float32(INPUT_ZERO + 0.5))


@kernel
def _quantise(values: Array, quantised: Array, units: Array) -> None:
    # Without their sign, floats sort as their bits do, and an integer maximum vectorises.
    bits, unit_bits = values.view(np.int32), units.view(np.int32)
    for row in range(len(values)):
        peak = np.int32(0x2B800000)  # about 1e-12
        for column in range(values.shape[1]):
            peak = max(peak, np.int32(bits[row, column] & 0x7FFFFFFF))
        unit_bits[row] = peak
        factor = np.float32(1) / units[row]
        for column in range(values.shape[1]):
            quantised[row, column] = to_byte(values[row, column] * factor)


@kernel
def _int8_linear(
    inputs: Array,
    units: Array,
    weights: Array,
    seeds: Array,
    scales: Array,
    bias: Array,
    floor: np.float32,
    outputs: Array,
) -> None:
    block = np.zeros((_BLOCK_ROWS, TILE_DEPTH * weights.shape[1]), np.uint8)
    sums = np.empty((_BLOCK_ROWS, TILE_COLUMNS * len(weights)), np.int32)
    for first in range(0, len(inputs), _BLOCK_ROWS):
        rows = min(_BLOCK_ROWS, len(inputs) - first)
        for row in range(rows):
            for column in range(inputs.shape[1]):
                block[row, column] = inputs[first + row, column]
        multiply(block, weights, seeds, sums, rows)
        for row in range(rows):
            unit = units[first + row]
            for column in range(outputs.shape[1]):
                total = np.float32(sums[row, column]) * unit * scales[column] + bias[column]
                outputs[first + row, column] = max(total, floor)


class Int8Linear:
    def __init__(self, weight: Array, bias: Array, *, relu: bool = False) -> None:
        self.packed, self.bias = pack(weight), bias
        self.floor = np.float32(0 if relu else np.finfo(np.float32).min)

    def __call__(self, inputs: Array) -> Array:
        """(rows, inputs) -> (rows, outputs). A row of floats gets its own scale; bytes are states, in [-1, 1]."""
        units, quantised = np.ones(len(inputs), np.float32), inputs
        if inputs.dtype != np.uint8:
            quantised = np.empty(inputs.shape, np.uint8)
            _quantise(inputs, quantised, units)
        outputs = np.empty((len(inputs), len(self.bias)), np.float32)
        _int8_linear(quantised, units, *self.packed, self.bias, self.floor, outputs)
        return outputs


@kernel
def _float_linear(inputs: Array, weight: Array, bias: Array, outputs: Array) -> None:
    for row in range(len(inputs)):
        for output in range(len(weight)):
            total = bias[output]
            for column in range(inputs.shape[1]):
                total += inputs[row, column] * weight[output, column]
            outputs[row, output] = total


class FloatLinear:
    """For the small last layers, where rounding would show in the scores."""

    def __init__(self, weight: Array, bias: Array) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, inputs: Array) -> Array:
        outputs = np.empty((len(inputs), len(self.bias)), np.float32)
        _float_linear(inputs, self.weight, self.bias, outputs)
        return outputs
