"""The mixer: one hidden layer, shared by all candidates, that turns the features of each into a log probability."""

from typing import NamedTuple

import numpy as np

from forehear.engine.idyom.combine import BOTH, LTM, STM
from forehear.engine.mixer import lag_memory, ngrams
from forehear.engine.mixer.features import SHORT_FEATURES, Features, Plan
from forehear.jit import Floats, f32, i64, inner_kernel
from forehear.nn import lanes


class Network(NamedTuple):
    """The mixer's weights."""

    rows: Floats  # [row, hidden unit], laid out as the `Plan` says
    direct: Floats  # [STM, LTM or BOTH, feature]: the first two are predictors in their own right, from one memory each
    gate_offset: int  # from a row of the context to its twin

    @classmethod
    def untrained(cls, plan: Plan) -> "Network":
        """Starts near a plain product of the memories, which is what very little training should leave."""
        random = np.random.default_rng(0)
        rows = np.zeros((plan.rows, lanes.WIDTH), f32)
        rows[: plan.features] = random.normal(0, plan.features**-0.5, (plan.features, lanes.WIDTH))
        viewpoints = plan.offsets[: len(plan.bounds)]
        for start in viewpoints + plan.context_rows:
            rows[start : start + 8] = random.normal(0, 0.1 / len(viewpoints) ** 0.5, lanes.WIDTH)
        direct = np.zeros((3, plan.features), f32)
        direct[STM, lag_memory.VOTE] = 5
        direct[LTM, SHORT_FEATURES :: ngrams.FEATURES] = 5 / len(viewpoints)
        direct[BOTH] = 0.4 * direct[STM] + 0.7 * direct[LTM]
        return cls(rows, direct, plan.context_rows)


class Activity(NamedTuple):
    """What a pass through the network leaves behind."""

    logits: Floats  # [STM, LTM or BOTH, candidate]
    hidden: Floats  # [candidate, unit], and last the weight of each unit
    gains: Floats  # of each cue and then each row of the context: 1, except for dropout in training

    @classmethod
    def of(cls, inputs: Features) -> "Activity":
        """Sized for inputs like these, with no dropout."""
        cues, candidates = inputs.cues.shape
        hidden = np.zeros((candidates + 1, lanes.WIDTH), f32)
        return cls(np.zeros((3, candidates), f32), hidden, np.ones(cues + len(inputs.context), f32))


@inner_kernel
def forward(network: Network, inputs: Features, activity: Activity) -> None:
    """Score every candidate, into `activity.logits`. They are in bits, and not normalised."""
    rows, features, cues, gains = network.rows, inputs.features, inputs.cues, activity.gains
    bias, gate = lanes.zeros(), lanes.zeros()
    for k in range(len(inputs.context)):
        row, gain = i64(inputs.context[k]), gains[len(cues) + k]
        bias += gain * lanes.load(rows, row)
        gate += gain * lanes.load(rows, row + network.gate_offset)
    candidates = features.shape[1]
    lanes.store(activity.hidden, candidates, gate)
    for side in range(BOTH + 1):
        logits = activity.logits[side]
        for c in range(candidates):
            logits[c] = 0
        for feature in range(len(features)):
            weight = network.direct[side, feature]
            for c in range(candidates if weight else 0):
                logits[c] += weight * features[feature, c]
    for c in range(candidates):
        total = bias
        for cue in range(len(cues)):
            total += gains[cue] * lanes.load(rows, cues[cue, c])
        for feature in range(len(features)):
            total += features[feature, c] * lanes.load(rows, feature)
        total = lanes.maximum(total, 0.0)
        lanes.store(activity.hidden, c, total)
        activity.logits[BOTH, c] += lanes.dot(total, lanes.load(activity.hidden, candidates))
