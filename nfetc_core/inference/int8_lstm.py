"""A BiLSTM for the CPU: input gates looked up per word, an integer recurrence, and no padding."""

import numpy as np

from nfetc_core.compiled import Array, inline, kernel
from nfetc_core.inference.integer_matmul import INPUT_RANGE, TILE_COLUMNS, Int8Linear, multiply, pack

_LANES = 16  # sentences that step through time together
_HALF, _ONE, _RANGE = np.float32(0.5), np.float32(1), np.float32(INPUT_RANGE)


@inline
def _tanh(x: np.float32) -> np.float32:
    """A Padé approximant, within 0.0014 of tanh."""
    x = min(max(x, np.float32(-3.6467)), np.float32(3.6467))
    square = x * x
    numerator = x * (np.float32(945) + square * (np.float32(105) + square))
    return numerator / (np.float32(945) + square * (np.float32(420) + square * np.float32(15)))


@kernel
def _recur(
    gates: Array, word_ids: Array, offsets: Array, order: Array, weights: Array, scales: Array, side: int, states: Array
) -> None:
    width = states.shape[1] // 2
    hidden = np.empty((_LANES, 2 * weights.shape[1]), np.int16)
    cells, activations = np.empty((_LANES, width), np.float32), np.empty((_LANES, 4 * width), np.float32)
    sums = np.empty((_LANES, TILE_COLUMNS * len(weights)), np.int32)
    for first in range(0, len(order), _LANES):
        group = order[first : first + _LANES]
        hidden[:], cells[:], sums[:], active = 0, 0, 0, len(group)
        for step in range(offsets[group[0] + 1] - offsets[group[0]]):
            while offsets[group[active - 1] + 1] - offsets[group[active - 1]] <= step:
                active -= 1
            if step:
                multiply(hidden, weights, sums, active)
            for lane in range(active):
                token = offsets[group[lane] + 1] - 1 - step if side else offsets[group[lane]] + step
                word = word_ids[token]
                for unit in range(4 * width):
                    activations[lane, unit] = _tanh(gates[word, unit] + np.float32(sums[lane, unit]) * scales[unit])
                _update(activations, cells, hidden, lane, states, token, side * width)


@inline
def _update(activations: Array, cells: Array, hidden: Array, lane: int, states: Array, token: int, origin: int) -> None:
    width = np.uint64(cells.shape[1])  # Unsigned, so that indexing needs no wrap-around and vectorises.
    for unit in range(width):
        admit, keep = activations[lane, unit] + _ONE, activations[lane, width + unit] + _ONE
        cells[lane, unit] = _HALF * (keep * cells[lane, unit] + admit * activations[lane, width + width + unit])
    for unit in range(width):
        state = _HALF * (activations[lane, width + width + width + unit] + _ONE) * _tanh(cells[lane, unit])
        states[token, np.uint64(origin) + unit] = state
        hidden[lane, unit] = np.int32(np.rint(state * _RANGE))


class Int8BiLSTM:
    def __init__(self, weights: dict[str, Array], *, prefix: str) -> None:
        self.width = weights[f"{prefix}.rightward.weight_hh_l0"].shape[1]
        # sigmoid(x) = (1 + tanh(x / 2)) / 2, so halving three of the gates lets one function serve all four.
        halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), self.width)
        self.sides = []
        for side in (f"{prefix}.rightward", f"{prefix}.leftward"):
            bias = (weights[f"{side}.bias_ih_l0"] + weights[f"{side}.bias_hh_l0"]) * halves
            recurrent, scales = pack(weights[f"{side}.weight_hh_l0"] * halves[:, None])
            input_gates = Int8Linear(weights[f"{side}.weight_ih_l0"] * halves[:, None], bias)
            self.sides.append((input_gates, recurrent, scales / INPUT_RANGE))

    def __call__(self, words: Array, word_ids: Array, offsets: Array) -> Array:
        """(words, input width) -> (tokens, 2 * state width)."""
        longest_first = np.argsort(offsets[:-1] - offsets[1:])
        states = np.empty((len(word_ids), 2 * self.width), np.float32)
        for side, (input_gates, recurrent, scales) in enumerate(self.sides):
            _recur(input_gates(words), word_ids, offsets, longest_first, recurrent, scales, side, states)
        return states
