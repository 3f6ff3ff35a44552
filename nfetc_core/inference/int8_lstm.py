"""A BiLSTM for the CPU: input gates looked up per word, an int8 recurrence, and no padding."""

import numpy as np

from nfetc_core.compiled import Array, inline, kernel
from nfetc_core.inference.integer_matmul import TILE_COLUMNS, TILE_DEPTH, multiply, pack
from nfetc_core.inference.linear_layers import Int8Linear, to_byte

_LANES = 8  # sentences that step through time together
_HALF, _ONE = np.float32(0.5), np.float32(1)


@inline
def _tanh(x: np.float32) -> np.float32:
    """A Padé approximant, within 0.0014 of tanh."""
    x = min(max(x, np.float32(-3.6467)), np.float32(3.6467))
    square = x * x
    numerator = x * (np.float32(945) + square * (np.float32(105) + square))
    return numerator / (np.float32(945) + square * (np.float32(420) + square * np.float32(15)))


@kernel
def _recur(
    gates: Array,
    word_ids: Array,
    offsets: Array,
    order: Array,
    weights: Array,
    seeds: Array,
    scales: Array,
    side: int,
    states: Array,
) -> None:
    width = states.shape[2]
    hidden = np.zeros((_LANES, TILE_DEPTH * weights.shape[1]), np.uint8)
    sums = np.empty((_LANES, TILE_COLUMNS * len(weights)), np.int32)
    cells, opened = np.empty((_LANES, width), np.float32), np.empty(4 * width, np.float32)
    admit, keep, proposal, show = opened[:width], opened[width:], opened[2 * width :], opened[3 * width :]
    for first in range(0, len(order), _LANES):
        group = order[first : first + _LANES]
        cells[:], sums[:], active = 0, 0, len(group)
        for step in range(offsets[group[0] + 1] - offsets[group[0]]):
            while offsets[group[active - 1] + 1] - offsets[group[active - 1]] <= step:
                active -= 1
            if step:
                multiply(hidden, weights, seeds, sums, active)
            for lane in range(active):
                token = offsets[group[lane] + 1] - 1 - step if side else offsets[group[lane]] + step
                word = word_ids[token]
                for unit in range(4 * width):
                    opened[unit] = _tanh(gates[word, unit] + np.float32(sums[lane, unit]) * scales[unit])
                for unit in range(width):
                    cell = _HALF * ((keep[unit] + _ONE) * cells[lane, unit] + (admit[unit] + _ONE) * proposal[unit])
                    cells[lane, unit] = cell
                    state = to_byte(_HALF * (show[unit] + _ONE) * _tanh(cell))
                    hidden[lane, unit] = state
                    states[token, side, unit] = state


class Int8BiLSTM:
    def __init__(self, weights: dict[str, Array], *, prefix: str) -> None:
        self.width = weights[f"{prefix}.rightward.weight_hh_l0"].shape[1]
        # sigmoid(x) = (1 + tanh(x / 2)) / 2, so halving three of the gates lets one function serve all four.
        halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), self.width)
        self.sides = []
        for side in (f"{prefix}.rightward", f"{prefix}.leftward"):
            bias = (weights[f"{side}.bias_ih_l0"] + weights[f"{side}.bias_hh_l0"]) * halves
            input_gates = Int8Linear(weights[f"{side}.weight_ih_l0"] * halves[:, None], bias)
            self.sides.append((input_gates, pack(weights[f"{side}.weight_hh_l0"] * halves[:, None])))

    def __call__(self, words: Array, word_ids: Array, offsets: Array) -> Array:
        """(words, input width) -> (tokens, 2 * state width), as bytes."""
        longest_first = np.argsort(offsets[:-1] - offsets[1:])
        states = np.empty((len(word_ids), 2, self.width), np.uint8)
        for side, (input_gates, recurrent) in enumerate(self.sides):
            _recur(input_gates(words), word_ids, offsets, longest_first, *recurrent, side, states)
        return states.reshape(len(word_ids), -1)
