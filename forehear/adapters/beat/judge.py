"""A small network that judges each beat before it is announced, from the filter's reading and its recent record."""

import math
from typing import NamedTuple

import numpy as np

from forehear.adapters.beat.reading import Reading
from forehear.nn.network import Model, Network, logistic

FEATURES = 33
STRETCH = 0.3  # the most by which a forecast differs from the tempo, as a share


class Verdict(NamedTuple):
    """What is said of a beat. `confidence` is that of a `Beat`."""

    confidence: float
    overdue: float  # the chance that the beat is yet to come, because the player is holding it back
    interval: float  # seconds to the next


class Judge:
    """Keeps one stream's record of forecasts and misses."""

    def __init__(self, model: Model, *, transcribed: bool) -> None:
        self._network, self._transcribed = Network(model), transcribed
        self._frame = np.zeros(FEATURES, np.float32)
        self.forget()

    def forget(self) -> None:
        """Begin a new piece."""
        self._t = self._foretold = -math.inf
        self._intervals = 0.0, 0.0, 0.0
        self._miss, self._long_miss, self._sure, self._struck = 0.5, 0.5, 0.3, 0.7

    def judge(
        self, t: float, expected: float, onset: float, onsets: int, reading: Reading, chances: list[float]
    ) -> Verdict:
        """Of a beat at `t`, which the filter puts at `expected`. `onset` is the time of the latest of `onsets`."""
        period, phase, level, sure, quicker, spread, steady, in_two, compound = reading
        last, before, earlier = self._intervals
        self._frame[:] = (
            *(sure, level, _odds(sure) / 4, _odds(sure / level) / 4, 30 * spread, steady, in_two, compound),
            *(math.log(2 * period), _soft(20 * (t - expected)), _soft(20 * (t - onset)), _soft(20 * abs(t - onset))),
            *(_soft((t - onset) / period), _soft(10 * phase), _soft(10 * (t - self._foretold)), _soft(onsets / 20)),
            *(_ratio(t - self._t, period), _ratio(last, period), _ratio(before, period), _ratio(earlier, period)),
            *(self._miss, self._long_miss, self._sure, self._struck, self._transcribed, max(chances)),
            *(chances[0], chances[1], chances[2], chances[3], chances[4], chances[6], quicker),
        )
        right, overdue, longer = self._network.step(self._frame).tolist()
        return Verdict(logistic(right), logistic(overdue), period * (1 + STRETCH * _soft(longer)))

    def announced(self, t: float, foretold: float, onset: float, sure: float) -> None:
        """Record a beat at `t`, which foretold the next."""
        miss = _soft(15 * abs(t - self._foretold))
        self._miss += 0.4 * (miss - self._miss)
        self._long_miss += 0.08 * (miss - self._long_miss)
        self._sure += 0.15 * (sure - self._sure)
        self._struck += 0.15 * ((abs(t - onset) < 0.06) - self._struck)
        self._intervals, self._t, self._foretold = (t - self._t, *self._intervals[:2]), t, foretold

    def warm(self) -> None:
        self._network.warm()


def _soft(x: float) -> float:
    return x / (1 + abs(x)) if x < 1e9 else 1.0


def _ratio(interval: float, period: float) -> float:
    return _soft(5 * (interval / period - 1))


def _odds(chance: float) -> float:
    return math.log((chance + 1e-3) / (1.002 - chance))
