"""Which chord will sound on the next beat.

The predictor says which chord may come next, but not when. A small network weighs that against the place in the bar
and against what followed wherever the last few bars were heard before, beat for beat.
"""

import math
from collections import deque

import numpy as np

from forehear.engine.beats import features
from forehear.engine.beats.features import NO_TRIAD, TRIAD_OF, TRIADS, row_of
from forehear.engine.scored import Scored
from forehear.jit import Floats
from forehear.nn.network import Model, Network
from forehear.signals import Beat, Chord
from forehear.symbols import NAMES, NO_CHORD, chord_index

# A change is foretold unless none is this many times likelier: its chance is shared among several chords.
BOLDNESS = 2.5
LATE = 0.3  # beats; a chord that begins no later than this after a beat is that beat's
_NAMES = NAMES["chords"]
_TRIAD_BY_NAME = dict(zip(_NAMES, TRIAD_OF, strict=True))
# For each beat of a bar of up to four, the next one's place as a one-hot row. The last row is for all else.
_PLACES = {(beats, beat): n for n, (beats, beat) in enumerate((b, n) for b in (2, 3, 4) for n in range(1, b + 1))}
_ONE_HOT = np.eye(len(_PLACES) + 1, len(_PLACES)).tolist()


class NextChord:
    """Follows one stream's chords and beats. Chords that are `transcribed` come too late for their own beat."""

    def __init__(self, model: Model, *, transcribed: bool = False) -> None:
        self._network, self._transcribed = Network(model), transcribed
        self._history = np.zeros(features.LAGS + features.DEPTH, np.int32)  # the triad at each beat, latest first
        self._frame, self._spare = np.zeros(features.FEATURES, np.float32), np.zeros((2, 512), np.float32)
        self._expected = np.zeros(TRIADS, np.float32)
        self.forget()

    def forget(self) -> None:
        """Begin a new piece."""
        self._network.reset()
        self._known = 0
        self._limits: deque[float] = deque(maxlen=8)  # before which a chord is that of each of the latest beats
        self._scored: Scored | None = None
        self._told: Chord | None = None  # its chord, or a guess since
        self._unheard: str | None = None  # foretold for this beat, and perhaps on its way through a transcriber
        self._names: dict[int, str] = {}  # of each triad, as it was last heard

    def hear(self, scored: Scored) -> None:
        """Take a decided chord, which may belong to beats that have passed."""
        chord = scored.event
        assert isinstance(chord, Chord)
        if (triad := TRIAD_OF[chord.symbol]) == NO_TRIAD:
            self._scored = self._told = None
            return
        self._scored, self._told, self._names[triad] = scored, chord, scored.prediction.symbol
        for back, limit in enumerate(self._limits):
            if limit < chord.t:
                break
            self._history[back] = triad
        self._expected.fill(0)
        for name, chance in scored.prediction.next:
            if _TRIAD_BY_NAME[name] != NO_TRIAD:
                self._expected[_TRIAD_BY_NAME[name]] += chance

    def guess(self, chord: Chord) -> None:
        """Take a chord that is not decided yet."""
        if chord.symbol != NO_CHORD:
            self._told = chord

    def after(self, beat: Beat) -> str | None:
        """Take a beat, and give the chord expected on the next; None until one has been heard."""
        scored, told, history = self._scored, self._told, self._history
        if scored is None or told is None:
            return _NAMES[told.symbol] if told else None
        period, present, decided = beat.next_t - beat.t, TRIAD_OF[told.symbol], TRIAD_OF[scored.event.symbol]
        history[1:], history[0] = history[:-1], present
        self._known = min(self._known + 1, len(history))
        self._limits.appendleft(beat.t + LATE * period)
        frame, bar = self._frame, beat.beats or 4
        features.describe(history, self._known, max(bar, 3 + (bar < 3)), decided, self._expected, self._spare, frame)
        history[0], due = decided, ((scored.prediction.next_t or 0.0) - beat.next_t) / period
        frame[features.GIVEN :] = (
            *_ONE_HOT[_PLACES.get((bar, beat.beat or 0), -1)],
            *(beat.confidence, math.log(2 * period), self._transcribed, present >= 12, told.confidence or 1.0),
            *(1 / (1 + 9 * due * due), 1 / (1 + abs(beat.t - told.t) / period), self._known / (self._known + 32)),
        )
        odds = self.odds(frame, beat, present)
        odds[row_of(present, present)] -= math.log(BOLDNESS)
        triad, unheard, self._unheard = row_of(int(odds.argmax()), -present), self._unheard, None
        if triad == present:
            return unheard if unheard and told.t < beat.t - period / 2 else _NAMES[told.symbol]
        named = (name for name, _ in scored.prediction.next if _TRIAD_BY_NAME[name] == triad)
        name = next(named, None) or self._names.get(triad) or _plain(triad)
        self._unheard = name if self._transcribed else None
        return name

    def odds(self, frame: Floats, beat: Beat, present: int) -> Floats:
        """The logarithm of each row's chance, but for a constant. Training overrides this to collect examples."""
        return self._network.step(frame)

    def warm(self) -> None:
        """Compile or load the kernels, leaving the state as it is."""
        features.describe(self._history, 1, 4, 0, self._expected, self._spare, self._frame)
        self._network.warm()


def _plain(triad: int) -> str:
    return _NAMES[chord_index(triad % 12, "min" if triad >= 12 else "maj")]
