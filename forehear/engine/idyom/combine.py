"""Several distributions into one, the more certain weighing more (Hedges 2017, eq. 3.6 to 3.11)."""

import math
from typing import NamedTuple

import numpy as np

from forehear.config.preset import Weighting
from forehear.jit import Floats, f32, inner_kernel
from forehear.nn.fastmath import exp2, softmax, to_logs

STM, LTM, BOTH = range(3)
ABSENT = -1.0  # as an entropy: this distribution takes no part


class Combination(NamedTuple):
    """How distributions are averaged. The larger a bias, the more weight goes to those of low entropy."""

    geometric: bool
    viewpoint_bias: float
    memory_bias: float

    @classmethod
    def of(cls, settings: Weighting) -> "Combination":
        """From a preset's `[ppm]` table."""
        return cls(settings.combination == "geometric", float(settings.viewpoint_bias), float(settings.memory_bias))


class Views(NamedTuple):
    """Log probabilities and their entropies, from each viewpoint and then from STM, LTM and BOTH."""

    each: Floats  # [memory, viewpoint, class]
    each_entropy: Floats
    joint: Floats  # [memory or both, class]
    joint_entropy: Floats
    spare: Floats

    @classmethod
    def of(cls, viewpoints: int, classes: int) -> "Views":
        """Empty, for so many viewpoints and classes of the target."""
        each, joint = np.zeros((2, viewpoints, classes), f32), np.zeros((3, classes), f32)
        return cls(each, np.full((2, viewpoints), ABSENT), joint, np.zeros(3), np.zeros(classes, f32))


@inner_kernel
def _mean(logs: Floats, entropies: Floats, bias: float, geometric: bool, out: Floats, spare: Floats) -> float:
    """Gives the entropy of the result, or ABSENT with a uniform one if nothing takes part."""
    least, total = math.inf, 0.0
    for entropy in entropies:
        if entropy != ABSENT:
            least = min(least, entropy + 1e-9)
    for k in range(len(out)):
        out[k] = 0
    for n in range(len(entropies)):
        if entropies[n] != ABSENT:
            weight = f32((least / (entropies[n] + 1e-9)) ** bias)
            total += weight
            if geometric:
                for k in range(len(out)):
                    out[k] += weight * logs[n, k]
            else:
                for k in range(len(out)):
                    out[k] += weight * exp2(logs[n, k])
    if total == 0:
        softmax(out, spare)
        return ABSENT
    if not geometric:
        return to_logs(out)
    scale = f32(1 / total)
    for k in range(len(out)):
        out[k] *= scale
    return softmax(out, spare)


@inner_kernel
def combine(rule: Combination, views: Views) -> None:
    """First the viewpoints within each memory, then the two memories."""
    joint, entropy, spare = views.joint, views.joint_entropy, views.spare
    for side in range(BOTH):
        each = views.each[side]
        entropy[side] = _mean(each, views.each_entropy[side], rule.viewpoint_bias, rule.geometric, joint[side], spare)
    entropy[BOTH] = _mean(joint, entropy[:BOTH], rule.memory_bias, rule.geometric, joint[BOTH], spare)
