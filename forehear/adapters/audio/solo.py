"""One voice or instrument to notes.

A small network looks at pitch, level and periodicity around each frame. It says whether a note starts there, and where
its pitch will settle, so that vibrato and slides do not split a note and a repeated note is not missed.
"""

import cmath
import math
from typing import Any

import numpy as np

from forehear.adapters.audio.pitch import HOP, SILENT_DB, PitchTracker
from forehear.adapters.audio.resample import RATE
from forehear.adapters.audio.stage import AudioStage
from forehear.config.transcription import TranscriberSettings
from forehear.jit import Floats, kernel
from forehear.nn.network import Model, Network
from forehear.signals import Audio, Control, Note, Release, Sound
from forehear.stage import Items

AHEAD = 10  # frames heard after the one that is judged
TAPS = np.array([-40, -34, -28, -24, -21, -18, -16, -14, -12, -10, -8, *range(-7, AHEAD + 1)])
SPAN = AHEAD - int(TAPS[0]) + 1
# At each tap. Steps are from the settled pitch; folded to within half an octave, a slip of an octave looks like none.
VOICED, FOLDED_STEP, STEP_SIZE, STEP, QUIETNESS, NOISINESS = AT_EACH_TAP = range(6)
PER_TAP = len(AT_EACH_TAP)
FEATURES = PER_TAP * len(TAPS) + 2  # and the register and the loudness
THRESHOLD = 0.0  # log odds of an onset
SHORTEST = 8  # frames between onsets
REST = 6  # frames without pitch that end a note
FADED_DB = 30.0  # under its peak, a note has ended even if the room or the mains still give a pitch
# The pitch that the features are measured from, the judged frame's own pitch and level, and the level just after it.
CENTRE, PITCH, LEVEL, ATTACK = MEASURES = range(4)
_SETTLED = 5  # the latest frames, whose median pitch the features are measured from


def tracker() -> PitchTracker:
    """From the lowest string of a bass to the top of a flute."""
    return PitchTracker(40.0, 2100.0, lag=1)


def silence() -> Floats:
    """A window before any sound. Its rows are MIDI pitch (0 for none), level and periodicity."""
    return np.array([0.0, SILENT_DB, 0.0])[:, None].repeat(SPAN, axis=1)


class Tuning:
    """How far the player is from the nominal tuning: a circular mean, which stays near 0 unless the notes agree."""

    def __init__(self, hz: float) -> None:
        self._nominal, self._sum = 12 * math.log2(hz / 440), 0j
        self._offset = 0.0

    def learn(self, pitch: float) -> None:
        """Take the fractional MIDI pitch at which a note was held."""
        self._sum = 0.95 * self._sum + cmath.exp(2j * math.pi * (pitch - self._nominal))
        offset, agreement = cmath.phase(self._sum) / (2 * math.pi), min(abs(self._sum) / 4, 1.0) ** 2
        # A player who sits near a quarter tone must not have every name flip back and forth.
        nearest = offset + round(self._offset - offset)
        self._offset = agreement * (nearest if agreement == 1 and abs(nearest) < 0.75 else offset)

    def name(self, pitch: float) -> int:
        """The MIDI note that a fractional pitch stands for in the player's tuning."""
        return round(pitch - self._nominal - self._offset)


class Solo(AudioStage):
    """Takes `Audio` and gives `Note`, `Release` and `Sound`. A note is known 143 ms after it starts."""

    def __init__(self, model: Model, settings: TranscriberSettings) -> None:
        super().__init__()
        self._network, self._settings = Network(model), settings
        self._tuning = Tuning(settings.tuning)

    def feed(self, item: Any) -> Items:
        if isinstance(item, Control) and item.action == "piece":
            self._tuning = Tuning(self._settings.tuning)
        return super().feed(item)

    def begin(self) -> None:
        self._tracker, self._window = tracker(), silence()
        self._frame = -AHEAD - 1  # the latest that was judged
        self._odds, self._pitch = (-math.inf, -math.inf), 0.0  # of the two frames before, and of the last
        self._onset = self._voiced = -SPAN
        self._held: list[float] | None = None  # the first pitches of the note that sounds
        self._loudest = SILENT_DB

    def hear(self, samples: Floats) -> Items:
        return self._notes(samples, None)

    def end(self, time: float) -> Items:
        last = min(self._known(None), time)
        out = self._notes(np.zeros(self._tracker.delay + (AHEAD - 2) * HOP, np.float32), time)
        return out if self._held is None else out + self._release(last, time)

    def warm(self) -> None:
        Solo(self._network.model, self._settings).feed(Audio(0.0, np.zeros(8 * HOP, np.float32), RATE))

    def _notes(self, samples: Floats, closed: float | None) -> list[Any]:
        hz, periodicity, level = self._tracker.feed(samples)
        out: list[Any] = []
        if not len(hz):
            return out
        features, measures = describe(hz, level, periodicity, self._window)
        verdicts = self._network.run(features).tolist()
        for (odds, error), (centre, pitch, loudness, attack) in zip(verdicts, measures.tolist(), strict=True):
            odds, settled = (odds, centre + min(max(error, -2.0), 2.0)) if centre else (-math.inf, 0.0)
            self._frame += 1
            before, peak = self._odds
            if peak > THRESHOLD and before < peak >= odds and self._frame - self._onset > SHORTEST:
                out += self._start(attack, closed)
            elif self._held is not None:
                out += self._follow(pitch, loudness, closed)
            self._odds, self._pitch = (peak, odds), settled
        return out

    def _known(self, closed: float | None) -> float:
        return self.time((self._frame + AHEAD) * HOP + self._tracker.delay) if closed is None else closed

    def _start(self, level: float, closed: float | None) -> list[Any]:
        t, known = self.time((self._frame - 1) * HOP), self._known(closed)
        out: list[Any] = [Sound(t, known, True)] if self._held is None else []
        self._learn()
        self._onset, self._voiced, self._held, self._loudest = self._frame - 1, self._frame + AHEAD // 2, [], level
        velocity = min(max(127 + 1.8 * level, 1.0), 127.0)
        return [*out, Note(t, known, self._tuning.name(self._pitch), velocity=round(velocity))]

    def _follow(self, pitch: float, level: float, closed: float | None) -> list[Any]:
        assert self._held is not None
        self._loudest = max(self._loudest - 0.05, level)
        if pitch and level > self._loudest - FADED_DB:
            self._voiced = max(self._voiced, self._frame)
            if len(self._held) < 100:
                self._held.append(pitch)
        elif self._frame - self._voiced >= REST:
            return self._release(self.time((self._voiced + 1) * HOP), self._known(closed))
        return []

    def _release(self, t: float, known: float) -> list[Any]:
        self._learn()
        self._held = None
        return [Release(t, known), Sound(t, known, False)]

    def _learn(self) -> None:
        if self._held and len(self._held) >= 10:
            self._tuning.learn(sorted(self._held)[len(self._held) // 2])


@kernel
def _slide(window: Floats, hz: float, level: float, periodicity: float) -> None:
    """Move the window on by one frame."""
    for row in range(3):
        for n in range(SPAN - 1):
            window[row, n] = window[row, n + 1]
    window[0, -1] = 69 + 12 * math.log2(hz / 440) if hz else 0.0
    window[1, -1], window[2, -1] = level, periodicity


@kernel
def _features(window: Floats, features: Floats) -> float:
    """Fill in what the network sees, and give the pitch that it is measured from, or 0 if there is none."""
    pitches, levels, periodicities = window[0], window[1], window[2]
    centre, least = 0.0, np.inf
    for n in range(SPAN - _SETTLED, SPAN):
        distance = 0.0
        for other in range(SPAN - _SETTLED, SPAN):
            distance += abs(pitches[n] - pitches[other]) if pitches[other] else 0.0
        if pitches[n] and distance <= least + 1e-9:
            centre, least = pitches[n], distance
    loudest = SILENT_DB
    for n in range(SPAN - 2 * AHEAD, SPAN):
        loudest = max(loudest, levels[n])
    for number in range(len(TAPS)):
        n, row = TAPS[number] - TAPS[0], features[PER_TAP * number :]
        step = pitches[n] - centre if pitches[n] else 0.0
        folded = step - 12 * math.floor(step / 12 + 0.5)
        row[VOICED] = 1.0 if pitches[n] else -1.0
        row[FOLDED_STEP] = 2 * folded / (1 + abs(folded))
        row[STEP_SIZE] = 2 * min(abs(folded), 1.0)
        row[STEP] = min(max(step / 8, -2.0), 2.0)
        row[QUIETNESS] = math.log(1 + max(loudest - levels[n], 0.0) / 3) - max(levels[n] - loudest, 0.0) / 10 - 1
        row[NOISINESS] = 3 * math.sqrt(1 - periodicities[n]) - 1.5
    features[-2], features[-1] = (centre - 60) / 12, min(loudest + 50, 0.0) / 10
    return centre


@kernel
def _describe(hz: Floats, levels: Floats, periodicities: Floats, window: Floats, features: Floats, out: Floats) -> None:
    for frame in range(len(hz)):
        _slide(window, hz[frame], levels[frame], periodicities[frame])
        out[frame, CENTRE] = _features(window, features[frame])
        out[frame, PITCH], out[frame, LEVEL] = window[0, -1 - AHEAD], window[1, -1 - AHEAD]
        out[frame, ATTACK] = window[1, -AHEAD // 2]


def describe(hz: Floats, levels: Floats, periodicities: Floats, window: Floats) -> tuple[Floats, Floats]:
    """For each frame: the network's features, and the `MEASURES`."""
    features, measures = np.empty((len(hz), FEATURES), np.float32), np.empty((len(hz), len(MEASURES)))
    _describe(hz, levels, periodicities, window, features, measures)
    return features, measures
