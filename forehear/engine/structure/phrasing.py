"""Accents, phrase ends, chunk starts and tonal centres in music, from a small recurrent network."""

import math
from typing import NamedTuple

import numpy as np

from forehear.engine.scored import Scored
from forehear.engine.structure.features import ChordFeatures, NoteFeatures
from forehear.nn.network import Model, Network, logistic
from forehear.symbols import Mode

BOUNDARY, ACCENT, CHUNK, CENTRES = range(4)  # the network's outputs; the last is the first of twelve
STRESS = 0.19  # the log ratio of velocities that is heard as an accent in even playing: 97 against 80
YIELD = 0.3  # the share of a note's log odds of an accent that gives way to a sure bar line
TAPER = 1.0  # log odds of a phrase end for each unit of log velocity regained by the next event


class Reading(NamedTuple):
    """The strengths are probabilities. `chunk` is that of a chunk starting with the next event."""

    accent: float
    boundary: float
    chunk: float
    centre: int | None


class Phrasing:
    """Reads each event once the next has begun, or the playing has stopped."""

    def __init__(self, mode: Mode, model: Model) -> None:
        self._chords = mode == "chords"
        self._cues = ChordFeatures() if self._chords else NoteFeatures()
        self._network, self._odds = Network(model), np.zeros(model.outputs)
        self._boundary_blend, self._accent_blend = model.arrays["blend"].tolist()
        self.reset()

    def reset(self) -> None:
        """Forget the playing so far, as at a new piece."""
        self._cues.reset()
        self._network.reset()
        self._count, self._usual_surprise = 0, 0.0
        self._touch = _Touch()

    def evidence(self, scored: Scored, end: float, after: Scored | None) -> tuple[float, float, float, float]:
        """The network's log odds of a boundary and of an accent, and the excess surprise of this event and the next."""
        event, surprise = scored.event, scored.prediction.surprise
        following = (after.event.symbol, after.event.t) if after else (-1, end)
        cues = self._cues.step(event.symbol, float(event.t), float(end), following[0], float(following[1]))
        self._odds = self._network.step(cues)
        self._count += 1
        self._usual_surprise += (surprise - self._usual_surprise) / min(self._count, 16)
        ahead = after.prediction.surprise - self._usual_surprise if after else 0.0
        return (
            self._odds.item(BOUNDARY),
            self._odds.item(ACCENT),
            math.tanh((surprise - self._usual_surprise) / 4),
            math.tanh(ahead / 4),
        )

    def read(self, scored: Scored, end: float, after: Scored | None) -> Reading:
        """Judge an event that ended at `end` seconds. `after` is the next, or None if the playing stopped."""
        boundary, accent, surprise, ahead = self.evidence(scored, end, after)
        velocity = getattr(scored.event, "velocity", None)
        accent, downbeat = _blend(self._accent_blend, accent, surprise, ahead), getattr(scored.event, "downbeat", 0.0)
        accent = logistic(accent * (1 - YIELD * abs(downbeat)) + downbeat)
        if velocity:
            accent = self._touch.stress(accent, velocity)
        if after is None:
            boundary = 1.0
        else:
            odds = _blend(self._boundary_blend, boundary, surprise, ahead)
            if velocity and (next_velocity := getattr(after.event, "velocity", None)):
                odds += TAPER * max(-0.7, min(math.log(next_velocity / velocity), 0.7))
            boundary = logistic(odds)
        if not self._chords:
            return Reading(accent, boundary, boundary, None)
        centre = (self._cues.reference + int(self._odds[CENTRES:].argmax())) % 12
        return Reading(accent, boundary, logistic(self._odds.item(CHUNK)), centre)

    def warm(self) -> None:
        """Compile or load the kernels, leaving the state as it is."""
        type(self._cues)().step(0, 0.0, 1.0, 0, 1.0)
        self._network.warm()


class _Touch:
    """How hard the player has been striking, and how unevenly."""

    def __init__(self) -> None:
        self._count, self._mean, self._variance = 0, 0.0, 0.0

    def stress(self, accent: float, velocity: float) -> float:
        """Move the strength towards 1 for a louder event and towards 0 for a softer one, whatever the metre says."""
        self._count += 1
        excess = math.log(velocity) - self._mean
        self._mean += excess / min(self._count, 6)
        if self._count == 1:
            return accent
        share = 1 - math.exp(-((excess**2 / (STRESS**2 + self._variance)) ** 2))
        self._variance += (min(excess**2, STRESS**2) - self._variance) / 16
        return accent + share * ((excess > 0) - accent)


def _blend(weights: list[float], odds: float, surprise: float, ahead: float) -> float:
    return weights[0] * odds + weights[1] * surprise + weights[2] * ahead + weights[3]
