"""What accents and phrase ends are heard from: an event's place in the recent playing, as a row of numbers.

Lengths are compared by ratio and pitches by interval, so no cue changes with tempo or key. The arrays of recent
events hold the newest first.
"""

import math
from functools import cache

import numpy as np

from forehear.jit import Floats, Ints, lean_kernel
from forehear.music.chords import CHORD_TONES
from forehear.stage import INSTANT
from forehear.symbols import NO_CHORD, TYPES

RECENT = 64
SHORTEST = 1e-3  # seconds: events may share an onset
LAGS = (2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0)  # in pulses: the usual lengths of bars and phrases

# Timing. First the log ratios of this event's length to the mean of the last 15, the longest of
# the last 4 and of the last 15, the last, and the pulse; then the rest after it. `RATIO` starts 12 classes.
TO_MEAN, TO_NEAR, TO_FAR, TO_LAST, TO_PULSE, REST, REST_SHARE, NEWNESS, AGE, STEADINESS, RATIO = range(11)
TIMING = RATIO + 12
# For each of `LAGS`: how nearly an event began that long before this one, and before the next, and their weights.
PERIODS = 4 * len(LAGS)
# Of the earlier passage most like the present one, of the piece's opening, and of its longest event.
MATCH_LENGTH, GOES_ON_ALIKE, ENDED_THEN, MATCH_LAG, OPENING_RETURNS, AFTER_LONGEST, IS_LONGEST = range(7)
ECHO = IS_LONGEST + 1
# What is each kind's own. The last name is the first of a run, in which one is set.
STOPPED, HEIGHT, LEAP, INTERVAL = range(4)
WIDEST_INTERVAL = 9
TYPE, NEXT_TYPE, ROOT_STEP = (1 + n * len(TYPES) for n in range(3))


class PhraseFeatures:
    """The cues that notes and chords share. `row` is overwritten at each step."""

    def __init__(self, own: int, keep: tuple[float, ...]) -> None:
        parts = np.cumsum([TIMING, PERIODS, ECHO, 12 * len(keep), own])
        self.row = np.zeros(parts[-1], np.float32)
        self._timing, self._periods, self._echo, self._tonal, self._own = np.split(self.row, parts[:-1])
        self._onsets, self._lengths = np.zeros(RECENT), np.zeros(RECENT)
        self._symbols = np.zeros(RECENT, np.int64)
        self._profiles, self._keep = np.zeros((len(keep), 12)), np.array(keep)
        self._count = 0
        self.reference = 0  # the pitch class that the tonal cues are relative to

    def reset(self) -> None:
        """Forget the recent events, as at a new piece."""
        self._count = self.reference = 0
        self._profiles.fill(0)

    def step(self, symbol: int, onset: float, end: float, next_symbol: int, next_onset: float) -> Floats:
        """The cues of an event once the next has begun. `next_symbol` is -1 if the playing stopped instead."""
        stopped = next_symbol < 0
        span = max(2 * (end - onset) if stopped else next_onset - onset, SHORTEST)
        self._count += 1
        count, lengths = min(self._count, RECENT), self._lengths
        pulse = _timing(self._onsets, lengths, count, onset, span, max(span - (end - onset), 0.0), self._timing)
        _periods(self._onsets, lengths, count, self._count <= RECENT, pulse, self._periods)
        _echo(self._symbols, lengths, count, symbol, next_symbol, pulse, self._echo)
        self._own.fill(0)
        self._own[STOPPED] = stopped
        tones = self._describe(symbol, next_symbol)
        _tonal(self._profiles, self._keep, tones, min(span / math.exp(pulse), 3.0), self.reference, self._tonal)
        return self.row

    def _describe(self, symbol: int, next_symbol: int) -> Floats:
        """Fill the cues of this kind of event, set `reference`, and give each profile's share of the event."""
        raise NotImplementedError


class NoteFeatures(PhraseFeatures):
    """Adds a note's height and the interval to the next. Symbols are MIDI pitches."""

    def __init__(self) -> None:
        super().__init__(own=INTERVAL + 2 * WIDEST_INTERVAL + 1, keep=(0.97,))
        self._tones = list(np.eye(12).reshape(12, 1, 12))
        self._mean = 0.0

    def _describe(self, symbol: int, next_symbol: int) -> Floats:
        own = self._own
        self._mean = symbol if self._count == 1 else self._mean + (symbol - self._mean) / min(self._count, 16)
        own[HEIGHT] = max(-2.0, min((symbol - self._mean) / 6, 2.0))
        if next_symbol >= 0:
            interval = next_symbol - symbol
            own[LEAP] = min(abs(interval) / 6, 2.5)
            own[INTERVAL + WIDEST_INTERVAL + max(-WIDEST_INTERVAL, min(interval, WIDEST_INTERVAL))] = 1
        self.reference = symbol % 12
        return self._tones[self.reference]


class ChordFeatures(PhraseFeatures):
    """Adds a chord's type, the next one's type and the step between their roots."""

    def __init__(self) -> None:
        super().__init__(own=ROOT_STEP + 12, keep=(0.6, 0.95, 0.95))
        self._tones = _chord_tones()

    def _describe(self, symbol: int, next_symbol: int) -> Floats:
        own, none = self._own, TYPES.index("NC")
        if symbol == NO_CHORD:
            own[TYPE + none] = 1
            if self._count == 1 and 0 <= next_symbol < NO_CHORD:
                self.reference = next_symbol // 12
        else:
            own[TYPE + symbol % 12] = 1
            self.reference = symbol // 12
        if next_symbol == NO_CHORD:
            own[NEXT_TYPE + none] = 1
        elif next_symbol >= 0:
            own[NEXT_TYPE + next_symbol % 12] = 1
            own[ROOT_STEP + (next_symbol // 12 - self.reference) % 12] = 1
        return self._tones[symbol]


@cache
def _chord_tones() -> list[Floats]:
    """What each chord adds to the two profiles of chord tones, and to the one of roots."""
    tones = np.zeros((NO_CHORD + 1, 3, 12))
    for kind, name in enumerate(TYPES[:-1]):
        chords = np.arange(kind, NO_CHORD, 12)
        tones[chords, :, chords // 12] = 1
        for interval in CHORD_TONES[name].usual:
            tones[chords, :2, (chords // 12 + interval) % 12] = 1
    return list(tones)


@lean_kernel
def _timing(onsets: Floats, lengths: Floats, count: int, onset: float, span: float, rest: float, out: Floats) -> float:
    """Take in an event and compare its length (log seconds to the next onset) with others. Gives the log pulse."""
    for n in range(count - 1, 0, -1):
        onsets[n], lengths[n] = onsets[n - 1], lengths[n - 1]
    length = math.log(span)
    onsets[0], lengths[0] = onset, length

    # The pulse is the commonest recent length. Newer events weigh a little more, which also settles ties.
    recent, pulse, most = min(count, 24), length, 0.0
    for candidate in range(recent):
        votes = total = 0.0
        for n in range(recent):
            vote = max(0.0, 0.25 - abs(lengths[n] - lengths[candidate])) * (0.97 + 1 / (n + 3.14))
            votes += vote
            total += vote * lengths[n]
        if votes > most + 1e-6:
            pulse, most = total / votes, votes

    mean = near = far = 0.0
    for n in range(1, min(count, 16)):
        excess = lengths[n] - length
        mean += (excess - mean) / n
        far = excess if n == 1 else max(far, excess)
        near = far if n <= 4 else near
    before = lengths[1] - length if count > 1 else 0.0
    out[TO_MEAN], out[TO_NEAR], out[TO_FAR], out[TO_LAST], out[TO_PULSE] = mean, near, far, before, pulse - length
    out[REST] = math.log1p(rest / math.exp(pulse))
    for n in range(REST + 1):
        out[n] = max(-3.0, min(out[n], 3.0))
    out[REST_SHARE], out[STEADINESS] = rest / span, most / recent * 4
    out[NEWNESS], out[AGE] = 1 / count, count / RECENT
    for n in range(12):
        out[RATIO + n] = max(0.0, 1 - abs(max(0.0, min((length - pulse) / 0.35 + 4, 11.0)) - n))
    return pulse


@lean_kernel
def _periods(onsets: Floats, lengths: Floats, count: int, from_start: bool, pulse: float, out: Floats) -> None:
    """What happened a bar or a phrase ago: did an event begin then, was it long, and did it follow a long one?"""
    seconds = math.exp(pulse)
    for ahead in range(2):
        now, n = onsets[0] + ahead * math.exp(lengths[0]), 0
        for place, lag in enumerate(LAGS):
            then = now - lag * seconds
            while n + 1 < count and onsets[n] - then > then - onsets[n + 1] + INSTANT:
                n += 1
            fit = max(0.0, 1 - abs(onsets[n] - then) / ((0.3 + 0.015 * lag) * seconds))
            if n + ahead < count:
                weight = max(-2.0, min(lengths[n + ahead] - pulse, 2.0))
            else:
                weight = 2.0 if from_start else 0.0
            out[4 * place + 2 * ahead], out[4 * place + 2 * ahead + 1] = fit, fit * weight


@lean_kernel
def _echo(symbols: Ints, lengths: Floats, count: int, symbol: int, next_symbol: int, pulse: float, out: Floats) -> None:
    """Take in a symbol, find the earlier passage most like the present one, and say how that went on."""
    for n in range(count - 1, 0, -1):
        symbols[n] = symbols[n - 1]
    symbols[0] = symbol
    place, longest, longest_event = 0, 0, min(1, count - 1)
    for back in range(1, count):
        run = 0
        while run < 12 and back + run < count and symbols[back + run] == symbols[run]:
            run += 1
        if run > longest:
            place, longest = back, run
        if lengths[back] > lengths[longest_event] + 0.1:
            longest_event = back
    out[MATCH_LENGTH] = longest / 6
    out[GOES_ON_ALIKE] = longest > 0 and symbols[place - 1] == next_symbol
    out[ENDED_THEN] = max(-2.0, min(lengths[place] - pulse, 2.0)) * min(longest, 4) / 4
    out[MATCH_LAG] = place / 32
    out[OPENING_RETURNS] = count < RECENT and symbols[count - 1] == next_symbol
    out[AFTER_LONGEST] = longest_event > 0 and symbols[longest_event - 1] == next_symbol
    out[IS_LONGEST] = longest_event > 0 and symbols[longest_event] == symbol


@lean_kernel
def _tonal(profiles: Floats, keep: Floats, tones: Floats, weight: float, reference: int, out: Floats) -> None:
    """Fading profiles of pitch classes, turned so that `reference` comes first."""
    for row in range(len(keep)):
        most = 1e-9
        for pitch in range(12):
            profiles[row, pitch] = keep[row] * profiles[row, pitch] + weight * tones[row, pitch] + 1e-30
            most = max(most, profiles[row, pitch])
        for pitch in range(12):
            out[12 * row + pitch] = profiles[row, (reference + pitch) % 12] / most
