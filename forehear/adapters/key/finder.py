"""The key of chords or notes that are known only as symbols, from a small recurrent network."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from forehear.adapters.key.tracker import KeyTracker
from forehear.jit import Floats, Ints, fixed, lean_kernel
from forehear.music.chords import CHORD_TONES
from forehear.nn.network import Model, Network
from forehear.signals import Chord, Control, Key, Note, Sound
from forehear.stage import INSTANT, Items, Stage
from forehear.symbols import NO_CHORD, TYPES

# Of each pitch class. The habits are running shares of the tones, of the roots or notes, and of the time on each.
TONE, HEAD, TONE_HABIT, HEAD_HABIT, TIME_HABIT, OPENING = range(6)
CLASS_FEATURES = OPENING + 1
# Of the event: a chord's type, a note's step from the last, and the last event's length against the usual one.
IS_NOTE, STEP, LENGTH, NEWNESS, TYPE = range(12 * CLASS_FEATURES, 12 * CLASS_FEATURES + 5)
FEATURES = TYPE + len(TYPES)
LONGEST_HABIT = 200  # events
SECONDS = {False: 1.5, True: 0.4}  # that a chord and a note count for, in the evidence for a change of key
_TONES = np.array([[step in CHORD_TONES[kind].usual for step in range(12)] for kind in TYPES[:-1]], np.int64)


@fixed
@lean_kernel
def _describe(symbol: int, is_note: bool, step: int, length: float, count: int, tones: Ints, row: Floats) -> None:
    """Move `row` on from the last event to this one."""
    head = symbol % 12 if is_note else symbol // 12
    share = 1 / min(count + 2, LONGEST_HABIT)
    for pitch in range(12):
        own = row[pitch * CLASS_FEATURES :]
        own[TIME_HABIT] += share * (6 * own[HEAD] * math.exp(length) + 1e-6 - own[TIME_HABIT])
        own[HEAD] = pitch == head
        own[TONE] = own[HEAD] if is_note or symbol == NO_CHORD else tones[symbol % 12, (pitch - head) % 12]
        own[TONE_HABIT] += share * (3 * own[TONE] + 1e-6 - own[TONE_HABIT])
        own[HEAD_HABIT] += share * (6 * own[HEAD] + 1e-6 - own[HEAD_HABIT])
        own[OPENING] = own[OPENING] if count else own[TONE] + own[HEAD]
    row[IS_NOTE], row[STEP], row[LENGTH], row[NEWNESS] = is_note, min(max(step / 7, -2), 2), length, 4 / (4 + count)
    for kind in range(len(TYPES)):
        row[TYPE + kind] = not is_note and kind == (12 if symbol == NO_CHORD else symbol % 12)


class KeyFeatures:
    """What the network is told of each event of a piece."""

    def __init__(self) -> None:
        self._row, self._count = np.zeros(FEATURES, np.float32), 0
        self._symbol, self._t, self._usual = 0, -1.0, math.nan

    def step(self, symbol: int, is_note: bool, t: float) -> Floats:
        """`t` is below 0 where it is unknown. The next call overwrites the result."""
        length = 0.0
        if is_note and min(t, self._t) >= 0 and t > self._t + INSTANT:
            seconds = math.log(t - self._t)
            self._usual = seconds if math.isnan(self._usual) else self._usual + 0.1 * (seconds - self._usual)
            length = min(max(seconds - self._usual, -1.5), 1.5)
        step = symbol - self._symbol if is_note and self._count else 0
        _describe(symbol, is_note, step, length, self._count, _TONES, self._row)
        self._symbol, self._t, self._count = symbol, t, self._count + 1
        return self._row


class KeyFinder(Stage):
    """Gives a `heard_key` to the events that have no key. A silence of `piece_after` seconds starts it afresh."""

    def __init__(self, model: Model, piece_after: float = math.inf) -> None:
        self._network, self._tracker, self._piece_after = Network(model), KeyTracker(), piece_after
        self._quiet_since = math.inf
        self.reset()

    def reset(self) -> None:
        """Begin a new piece."""
        self._features, self._clock = KeyFeatures(), 0.0
        self._network.reset()
        self._tracker.reset()

    def hear(self, symbol: int, is_note: bool, t: float) -> Key:
        """The key once this event is heard. `t` is below 0 where it is unknown."""
        self._clock += SECONDS[is_note]
        self._tracker.hear(self._clock, self._network.step(self._features.step(symbol, is_note, t)))
        return self._tracker.key

    def feed(self, item: Any) -> Items:
        kind = type(item)
        if kind is Sound:
            if item.on and item.t - self._quiet_since > self._piece_after - INSTANT:
                self.reset()
            self._quiet_since = math.inf if item.on else min(self._quiet_since, item.t)
        elif kind in (Chord, Note) and not (item.key or item.heard_key):
            return (replace(item, heard_key=self.hear(item.symbol, kind is Note, item.t)),)
        elif kind is Control and item.action == "piece":
            self.reset()
        return (item,)

    def warm(self) -> None:
        KeyFinder(self._network.model).hear(0, False, 0.0)
