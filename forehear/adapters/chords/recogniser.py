"""Steps to chords: when to decide, and what to say."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from forehear.adapters.chords.colour import Colour
from forehear.adapters.chords.doubt import doubt_of
from forehear.adapters.chords.labeller import Labeller
from forehear.adapters.chords.voicing import harmony_of
from forehear.adapters.key.tracker import KeyTracker
from forehear.adapters.midi.strikes import Step
from forehear.jit import Floats
from forehear.music.chords import CHORD_TONES, Harmony, chord_type
from forehear.music.naming import chord_name
from forehear.signals import Chord, Control, Proposal, Recolouring, Release, Sound, Tick
from forehear.stage import INSTANT, Items, Stage
from forehear.symbols import NO_CHORD, TYPES, chord_parts

SURE = math.log(0.9)
SECOND_THOUGHT = 0.6  # nats by which a guess must be likelier than what was last told
LONGEST_REST = 1.5  # seconds of silence that a chord outlasts, so that detached repeats are one event


class Recogniser(Stage):
    """Names a chord as soon as it is sure, at the latest `decide_within` after its onset, and never takes it back."""

    def __init__(self, labeller: Labeller, colour: Colour, *, decide_within: float, longest_rest: float) -> None:
        self._labeller, self._colour = labeller, colour
        self._decide_within, self._longest_rest = decide_within, longest_rest
        self._pending: list[Step] = []  # the first is a strike
        self._rests: list[float] = []  # for each pending step, when the silence before it began, if there was one
        self._latest = 0.0  # the time of the last thing said
        self._quiet_since = self._rest = math.inf
        self._keys = KeyTracker()
        self._prior: Floats | None = None
        self._hold(None)

    def _hold(self, chord: Chord | None) -> None:
        self._chord = chord  # the last one decided, under its latest name
        self._current = chord.symbol if chord else None
        self._told = self._current  # or a guess since

    def anticipate(self, bits: Floats) -> None:
        self._prior = bits

    def feed(self, item: Any) -> Items:
        out: list[Any] = [item]
        if type(item) is Step:
            if item.fresh:
                self._keys.reset()
                self._prior = None
            self._keys.hear(item.t_known, self._labeller.hear(item))
            if not (item.struck or self._pending):
                return self._recolour(item)
            self._pending.append(item)
            self._rests.append(self._rest)
            self._rest = math.inf
            out = self._decide(item.t_known, item.t_known)
            out += () if self._pending or out else self._recolour(item)
        elif type(item) is Sound:
            self._rest = min(self._rest, self._quiet_since)
            self._quiet_since = math.inf if item.on else item.t
        elif type(item) is Chord:
            out = [*self._decide(item.t_known, math.inf), item]
            self._hold(None)
            self._latest = max(self._latest, item.t)
        elif type(item) is Control and item.action in ("gap", "piece"):
            out = [*self.close(item.t), item]
            if item.action == "piece":
                self._colour.forget()
        elif type(item) is Tick and self._pending:
            return (Tick(item.t, min(item.undecided, self._pending[0].t)),)
        else:
            return out
        self._watch(item.t_known)
        return out

    def expire(self) -> Items:
        now = self.deadline
        out = self._decide(now, now) if self._pending else self._release(self._quiet_since, now)
        self._watch(now)
        return out

    def close(self, time: float) -> Items:
        self.deadline = math.inf
        return [*self._decide(time, math.inf), *self._release(min(self._quiet_since, time), time)]

    def warm(self) -> None:
        self._labeller.warm()
        self._keys.warm()
        doubt_of(np.zeros(1, np.float32), 0, None, 0.0)

    def _watch(self, now: float) -> None:
        if self._pending:
            self.deadline = self._pending[0].t + self._decide_within
        else:
            self.deadline = math.inf if self._current is None else max(self._quiet_since + self._longest_rest, now)

    def _decide(self, now: float, due: float) -> list[Any]:
        """Settle the steps up to the last that is sure or `due`. Later notes tell on earlier ones only through it."""
        steps = self._pending
        if not steps:
            return []
        best, scores = self._labeller.weigh(steps, self._current, self._prior)
        path, count = best.tolist(), len(steps)
        while count:
            step, symbol = steps[count - 1], path[count - 1]
            if step.t + self._decide_within <= due + INSTANT:
                break
            early = symbol == self._current or not steps[-1].rolling
            if early and (scores[count - 1, symbol] >= SURE or _is_block(step, symbol)):
                break
            count -= 1
        out: list[Any] = []
        for n in range(count):
            if path[n] != self._current and steps[n].struck:
                same = next((later for later in range(n, len(steps)) if path[later] != path[n]), len(steps))
                chord = self._heard(path[n], steps[n:same], scores[n], len(steps) - 1 - n, now)
                if self._rests[n] <= steps[n].t:
                    out += self._release(self._rests[n], now)
                out.append(self._announce(chord))
        while count < len(steps) and not steps[count].struck:
            count += 1
        out += self._guess(steps[-1], path[-1], scores[-1], count < len(steps), now)
        del self._pending[:count], self._rests[:count]
        return out

    def _heard(self, symbol: int, steps: list[Step], scores: Floats, back: int, now: float) -> Chord:
        """The chord that began with the first of `steps`, which lies `back` steps before the latest and has `scores`.

        Its pitches are the keys down at its onset, and later notes that belong to it or are still held.
        """
        first, (root, kind) = steps[0], chord_parts(symbol)
        tones = CHORD_TONES[kind].essential if symbol != NO_CHORD else range(12)
        notes = {*first.struck, *(pitch for step in steps for pitch in step.struck if (pitch - root) % 12 in tones)}
        pitches = tuple(sorted(notes.union(steps[-1].held)))
        confidence, doubt = doubt_of(scores, symbol, self._current, self._labeller.network.stayed(back, symbol))
        whole = any(step.chordal and len(step.held) == len(pitches) for step in steps)
        return Chord(
            max(self._latest, first.t),
            now,
            root,
            kind,
            velocity=first.velocity,
            pitches=pitches,
            bass=pitches[0],
            confidence=confidence,
            held=False,
            harmony=None if symbol == NO_CHORD else harmony_of(symbol, pitches, whole=whole),
            heard_key=self._keys.key,
            doubt=doubt,
        )

    def _announce(self, chord: Chord) -> Chord:
        assert chord.pitches
        chord.colour_surprise = self._colour.step(chord.symbol, chord.pitches, chord.pitches[0])
        self._latest, self._prior = chord.t, None
        self._hold(chord)
        return chord

    def _guess(self, step: Step, symbol: int, scores: Floats, undecided: bool, now: float) -> list[Proposal]:
        """Tell the likeliest chord at the latest step, unless it has been told. A new name waits for a strike."""
        if undecided and step.struck and now < step.t_known + INSTANT:
            symbol = int(scores.argmax())
            if self._told is not None and scores[symbol] - scores[self._told] < SECOND_THOUGHT:
                return []
        elif self._current is None or self._current == self._told or (undecided and symbol != self._current):
            return []
        else:
            symbol = self._current
        self._told = symbol
        if symbol == self._current and self._chord:
            confidence, doubt = doubt_of(scores, symbol, symbol, 0.0)
            chord = replace(
                self._chord, t=max(self._latest, step.struck_at), t_known=now, confidence=confidence, doubt=doubt
            )
        else:
            chord = self._heard(symbol, [step], scores, 0, now)
        return [Proposal(chord.t, now, chord)]

    def _recolour(self, step: Step) -> list[Recolouring]:
        """A chord's name is revised only when all that is held is plainly a chord."""
        chord = self._chord
        if not (step.chordal and chord and chord.harmony):
            return []
        pitches = tuple(sorted(step.held))
        harmony = harmony_of(chord.symbol, pitches, whole=True)
        if _same_name(harmony, chord.harmony) or not _spells(pitches, harmony):
            return []
        # In sound, an upstroke hides the low strings, and so does their fading. Neither is a new bass.
        thinned = step.salience is not None and chord.pitches and set(pitches) <= set(chord.pitches[1:])
        if thinned and harmony.bass != harmony.root:
            return []
        self._chord = replace(chord, harmony=harmony, pitches=pitches, bass=pitches[0])
        t, surprise = max(self._latest, step.struck_at), self._colour.step(chord.symbol, pitches, pitches[0])
        return [Recolouring(t, step.t_known, harmony, pitches, surprise)]

    def _release(self, t: float, now: float) -> list[Release]:
        if self._current is None:
            return []
        self._hold(None)
        self._latest = max(self._latest, t)
        return [Release(self._latest, now)]


def _same_name(one: Harmony, other: Harmony) -> bool:
    """A fifth may come and go under one name."""
    return chord_name(one, (0, False)) == chord_name(other, (0, False))


def _spells(pitches: tuple[int, ...], harmony: Harmony) -> bool:
    """Whether these are the harmony's tones, but for its root or its fifth, and no others."""
    heard = {(pitch - harmony.root) % 12 for pitch in pitches}
    return harmony.tones - {0, 7} <= heard <= harmony.tones | {(harmony.bass - harmony.root) % 12}


def _is_block(step: Step, symbol: int) -> bool:
    """Whether the notes were struck together, are all that is held, and spell the chord with nothing left to guess."""
    if len(step.struck) < 3 or symbol == NO_CHORD:
        return False
    root, kind = divmod(symbol, 12)
    intervals = {(pitch - root) % 12 for pitch in step.struck}
    return (
        len(intervals) > 2
        and 0 in intervals
        and all((pitch - root) % 12 in intervals for pitch in step.held)
        and chord_type(intervals) == TYPES[kind]
    )
