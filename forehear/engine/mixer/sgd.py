"""Fitting the mixer's network by stochastic gradient descent."""

import math
from typing import NamedTuple

import numpy as np

from forehear.engine.idyom.combine import BOTH, STM
from forehear.engine.mixer.features import SHORT_FEATURES, Features
from forehear.engine.mixer.network import Activity, Network, forward
from forehear.jit import Floats, Ints, f32, i64, inner_kernel, lean_kernel
from forehear.nn import lanes
from forehear.nn.fastmath import softmax

BATCH = 16
RATE = 0.005
PASSES = 6
# For a corpus of SMALL events; a larger one needs less of each, and a smaller one more.
SMALL, DROPOUT, WEIGHT_DECAY = 10_000, 0.35, 0.4
MOST_DROPOUT, MOST_DECAY = 0.5, 2.0
UNIT = 1 / 2048  # of a stored feature
EPSILON = 0.1
DIRECT_RATE = 2.0


class Examples(NamedTuple):
    """Events, each with the candidate that came first and a sample of the others after it."""

    features: Ints  # [example, feature, candidate]
    cues: Ints  # [example, cue, candidate]
    context: Ints  # [example, row]
    lifts: Floats  # [example, candidate]: log of how many candidates each one stands for

    @classmethod
    def empty(cls, count: int, like: Features) -> "Examples":
        """Unfilled room for `count` examples, each shaped as `like` is."""
        return cls(
            np.empty((count, *like.features.shape), np.int16),
            np.empty((count, *like.cues.shape), np.uint16),
            np.empty((count, len(like.context)), np.uint16),
            np.empty((count, like.features.shape[1]), f32),
        )


class Gradient(NamedTuple):
    """Each `square` is a running mean of squared gradients, which scales the steps as in RMSProp."""

    rows: Floats
    rows_square: Floats
    direct: Floats
    direct_square: Floats
    touched: Ints  # the rows with a gradient; the first entry is how many
    marked: Ints  # [row]
    errors: Floats  # [STM, LTM or BOTH, candidate]

    @classmethod
    def of(cls, network: Network, activity: Activity) -> "Gradient":
        """A gradient of zero, shaped for this network."""
        rows, direct = network.rows, network.direct
        touched, marked = np.zeros(len(rows) + 1, np.int64), np.zeros(len(rows), np.int8)
        squares = np.zeros(len(rows), f32), np.ones_like(direct)
        return cls(0 * rows, squares[0], 0 * direct, squares[1], touched, marked, 0 * activity.logits)


@inner_kernel
def _touch(gradient: Gradient, row: int) -> int:
    if not gradient.marked[row]:
        gradient.marked[row] = 1
        gradient.touched[0] += 1
        gradient.touched[gradient.touched[0]] = row
    return row


@inner_kernel
def _backward(inputs: Features, activity: Activity, gate_offset: int, gradient: Gradient) -> None:
    rows, features, cues, hidden = gradient.rows, inputs.features, inputs.cues, activity.hidden
    candidates, errors = features.shape[1], gradient.errors[BOTH]
    bias, gate = lanes.zeros(), lanes.zeros()
    for c in range(candidates):
        active = lanes.load(hidden, c)
        gate += errors[c] * active
        back = errors[c] * lanes.where_positive(active, lanes.load(hidden, candidates))
        lanes.store(hidden, c, back)
        for cue in range(len(cues)):
            if activity.gains[cue] and abs(errors[c]) > 1e-4:
                row = _touch(gradient, i64(cues[cue, c]))
                lanes.store(rows, row, lanes.load(rows, row) + activity.gains[cue] * back)
    for feature in range(len(features)):
        total = lanes.load(rows, _touch(gradient, feature))
        for c in range(candidates):
            total += features[feature, c] * lanes.load(hidden, c)
        lanes.store(rows, feature, total)
        for side in range(BOTH + 1):
            if side == BOTH or (side == STM) == (feature < SHORT_FEATURES):
                slope = f32(0)
                for c in range(candidates):
                    slope += gradient.errors[side, c] * features[feature, c]
                gradient.direct[side, feature] += slope
    for c in range(candidates):
        bias += lanes.load(hidden, c)
    for k in range(len(inputs.context)):
        gain = activity.gains[len(cues) + k]
        if gain:
            row = _touch(gradient, i64(inputs.context[k]))
            lanes.store(rows, row, lanes.load(rows, row) + gain * bias)
            row = _touch(gradient, row + gate_offset)
            lanes.store(rows, row, lanes.load(rows, row) + gain * gate)


@inner_kernel
def _descend(network: Network, gradient: Gradient, rate: float, decay: float) -> None:
    for k in range(1, gradient.touched[0] + 1):
        row = gradient.touched[k]
        slope, weights = lanes.load(gradient.rows, row), lanes.load(network.rows, row)
        square = lanes.dot(slope, slope) / lanes.WIDTH
        mean = gradient.rows_square[row] = max(0.98 * gradient.rows_square[row] + 0.02 * square, 0.25 * square)
        weights += (-rate * decay) * weights
        lanes.store(network.rows, row, weights + (-rate / (math.sqrt(mean) + EPSILON)) * slope)
        lanes.store(gradient.rows, row, lanes.zeros())
        gradient.marked[row] = 0
    gradient.touched[0] = 0
    for side in range(BOTH + 1):
        for feature in range(network.direct.shape[1]):
            step = gradient.direct[side, feature]
            mean = gradient.direct_square[side, feature] = 0.98 * gradient.direct_square[side, feature] + 0.02 * step**2
            network.direct[side, feature] -= DIRECT_RATE * rate * step / (math.sqrt(mean) + EPSILON)
            gradient.direct[side, feature] = 0


@inner_kernel
def _unpack(examples: Examples, example: int, inputs: Features) -> None:
    for feature in range(len(inputs.features)):
        for c in range(inputs.features.shape[1]):
            inputs.features[feature, c] = examples.features[example, feature, c] * f32(UNIT)
    for cue in range(len(inputs.cues)):
        for c in range(inputs.cues.shape[1]):
            inputs.cues[cue, c] = examples.cues[example, cue, c]
    for k in range(len(inputs.context)):
        inputs.context[k] = examples.context[example, k]


@lean_kernel
def _train(
    network: Network,
    examples: Examples,
    order: Ints,
    gains: Floats,
    rate: float,
    decay: float,
    inputs: Features,
    activity: Activity,
    gradient: Gradient,
) -> float:
    """Gives the total surprise."""
    bits = 0.0
    for step, example in enumerate(order):
        _unpack(examples, example, inputs)
        for k in range(len(activity.gains)):
            activity.gains[k] = gains[step, k]
        forward(network, inputs, activity)
        for side in range(BOTH + 1):
            logits = activity.logits[side]
            for c in range(len(logits)):
                logits[c] += examples.lifts[example, c]
            softmax(logits, gradient.errors[side])
            gradient.errors[side, 0] -= 1
        bits -= activity.logits[BOTH, 0]
        _backward(inputs, activity, network.gate_offset, gradient)
        if (step + 1) % BATCH == 0:
            _descend(network, gradient, rate, decay)
    return bits


def descend(network: Network, examples: Examples, chosen: Ints, events: int, like: Features) -> None:
    """Go round the `chosen` examples with a rate that falls to nothing.

    `events` is how many different events they stand for, since each may come in several versions.
    """
    random, activity = np.random.default_rng(0), Activity.of(like)
    gradient, smallness = Gradient.of(network, activity), SMALL / events
    dropout, decay = min(DROPOUT * smallness**0.4, MOST_DROPOUT), min(WEIGHT_DECAY * smallness, MOST_DECAY)
    order = np.concatenate([random.permutation(chosen) for _ in range(PASSES)])[: PASSES * events]
    stretch = BATCH * min(max(len(order) // (BATCH * 50), 1), 128)
    for done in range(0, len(order), stretch):
        part = order[done : done + stretch]
        kept = random.random((len(part), len(activity.gains)), f32) >= dropout
        gains, rate = kept / f32(1 - dropout), RATE * (1 - done / len(order))
        _train(network, examples, part, gains, rate, decay, like, activity, gradient)


def mean_surprise(network: Network, examples: Examples, chosen: Ints, like: Features) -> float:
    """In bits, over the `chosen` examples. The network does not change."""
    activity = Activity.of(like)
    gains, gradient = np.ones((len(chosen), len(activity.gains)), f32), Gradient.of(network, activity)
    return _train(network, examples, chosen, gains, 0.0, 0.0, like, activity, gradient) / len(chosen)
