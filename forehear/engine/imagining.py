"""Continuations: what might be played next, drawn from a fork of the predictor."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from random import Random
from typing import Any, NamedTuple

from forehear import messages
from forehear.engine.online import OnlinePredictor
from forehear.errors import InputError
from forehear.signals import MOST_IMAGINED, Control
from forehear.stage import Items, Stage

MOST_STEPS = 1 << 16  # from Python
COLDEST = 1e-9  # a temperature that leaves only the likeliest
PAUSE = 0.001  # seconds between the events of a stream's continuation, in which its input goes first


class Continuation(NamedTuple):
    """Symbols, and their onsets in seconds. There are no `times` unless the events so far had them."""

    symbols: list[str]
    times: list[float] | None


def imagine(predictor: OnlinePredictor, steps: int, temperature: float, seed: int | None) -> Continuation:
    """See `Predictor.imagine`."""
    _check_steps(steps, MOST_STEPS)
    if not isinstance(temperature, Real) or not 0 <= temperature < math.inf:
        raise InputError(f"a temperature is a number from 0 up, not {temperature!r}")
    if seed is not None and not isinstance(seed, Integral):
        raise InputError(f"a seed is a whole number, not {seed!r}")
    drawn = list(_drawn(predictor.fork(steps), steps, temperature, seed, predictor.coming.onset))
    return Continuation([symbol for symbol, _ in drawn], [t for _, t in drawn] if drawn[0][1] >= 0 else None)


def _check_steps(steps: Any, most: int) -> None:
    if isinstance(steps, bool) or not isinstance(steps, Integral) or not 1 <= int(steps) <= most:
        raise InputError(f"imagine takes a number of events from 1 to {most}, not {steps!r:.40}")


def _drawn(
    fork: OnlinePredictor, steps: int, temperature: float, seed: int | None, first: float
) -> Iterator[tuple[str, float]]:
    rng, timing = Random(None if seed is None else int(seed)), fork.coming._replace(onset=first)
    for _ in range(steps):
        chances = fork.distribution(timing)
        totals = ((chances / chances.max()) ** (1 / max(temperature, COLDEST))).cumsum()
        symbol = int(totals.searchsorted(rng.random() * totals[-1], "right"))
        yield fork.score(symbol, timing).symbol, timing.onset
        timing = fork.coming


class Imagining(Stage):
    """Answers the control `imagine`, an event at a time. A new request replaces one that is not yet answered."""

    def __init__(self, predictor: OnlinePredictor, stream: str) -> None:
        self._predictor, self._stream = predictor, stream
        self._asked, self._requests = 0.0, 0  # the count seeds each, so that a take gives the same ones again
        self._coming: Iterator[tuple[str, float]] = iter(())
        self._drawn: list[tuple[str, float]] = []

    def feed(self, item: Any) -> Items:
        if type(item) is Control and item.action == "imagine":
            self._begin(item.t, item.value)
        elif type(item) is messages.Mark and item.what == "piece":
            self._requests = 0
        return (item,)

    def expire(self) -> Items:
        if (event := next(self._coming, None)) is None:
            return self.close(self.deadline)
        self._drawn.append(event)
        self.deadline += PAUSE
        return ()

    def close(self, time: float) -> Items:
        drawn, self._drawn, self.deadline = [*self._drawn, *self._coming], [], math.inf
        if not drawn:
            return ()
        overdue = max(time - drawn[0][1], 0.0)  # what is imagined does not begin in the past
        symbols, times = [symbol for symbol, _ in drawn], [t + overdue for _, t in drawn]
        return (messages.Continuation(stream=self._stream, t=self._asked, t_known=time, symbols=symbols, times=times),)

    def _begin(self, t: float, steps: Any) -> None:
        _check_steps(steps, MOST_IMAGINED)
        first = onset if (onset := self._predictor.coming.onset) >= 0 else t
        self._coming, self._drawn = _drawn(self._predictor.fork(steps), steps, 1.0, self._requests, first), []
        self._asked, self._requests, self.deadline = t, self._requests + 1, t + PAUSE
