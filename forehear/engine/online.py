"""A style following one stream of events: score, learn, look ahead."""

import math
from typing import NamedTuple

import numpy as np

from forehear.engine import memory
from forehear.engine.idyom.combine import BOTH
from forehear.engine.memory import COLUMNS, MOST_QUARTERS, Memory, check_events
from forehear.engine.mixer.lag_memory import WINDOW
from forehear.engine.scored import Prediction
from forehear.engine.style import Style
from forehear.engine.viewpoints.context import FIELDS, Rows, fill_contexts
from forehear.errors import InputError, UnusableMemory
from forehear.jit import Floats, Ints, f32, fixed, lean_kernel
from forehear.nn.fastmath import exp2
from forehear.signals import Bar, Key, Written
from forehear.symbols import NAMES, Mode

LIKELIEST = 5
HALF_LEVEL = 1.5  # times the style's usual surprise. Played music runs above the charts that styles learn from.
SYMBOL, STRIDE = FIELDS.index("symbol"), FIELDS.index("stride")
_fill_contexts = fixed(fill_contexts)


class Timing(NamedTuple):
    """The columns of a `Memory` that follow the symbol."""

    onset: float = -1.0
    position: float = -1.0
    bar_length: float = -1.0
    tonic: float = -1.0
    minor: float = -1.0
    duration: float = -1.0
    ioi: float = -1.0
    phrase: float = -1.0

    @classmethod
    def of(cls, onset: float | None, bar: Bar | None, key: Key | None, written: Written | None = None) -> "Timing":
        """From an onset in seconds and whatever else is known. Raises `InputError` for a value out of range."""
        if onset is not None and not 0 <= onset < math.inf:
            raise InputError(f"an onset must be a number of seconds from 0 up, not {onset}")
        if bar and not (0 <= bar[0] <= MOST_QUARTERS and 0 < bar[1] <= MOST_QUARTERS):
            raise InputError(
                f"a position and a bar's length are in quarter notes, from 0 to {MOST_QUARTERS}; not {bar}"
            )
        if key and (key[0] not in range(12) or key[1] not in (False, True)):
            raise InputError(f"a key is a tonic from 0 to 11 and whether it is minor, not {key}")
        lengths = [-1.0 if value is None else value for value in written] if written else ()
        return cls(-1.0 if onset is None else onset, *(bar or (-1.0, -1.0)), *(key or (-1.0, -1.0)), *lengths)

    def following(self, before: "Timing") -> "Timing":
        """A guess at the timing of the next event: as far from this one as this was from the one before."""
        onset, position = self.onset, self.position
        if before.onset >= 0 and onset >= 0:
            onset += max(onset - before.onset, 0.0)
        if position >= 0:
            position = (2 * position - before.position) % self.bar_length if before.position >= 0 else 0.0
        return Timing(onset, position, *self[2:-1], min(self.phrase, 0.0))


UNTIMED = Timing()


@lean_kernel
def _summarise(logs: Floats, best: Ints, odds: Floats) -> float:
    """The likeliest symbols and their probabilities. Gives the entropy."""
    final, entropy = logs[BOTH], f32(0)
    for symbol in range(len(final)):
        entropy -= exp2(final[symbol]) * final[symbol]
    for place in range(len(odds)):
        odds[place] = -np.inf
    for symbol in range(len(final)):
        place = len(odds)
        while place and final[symbol] > odds[place - 1]:
            place -= 1
            if place + 1 < len(odds):
                best[place + 1], odds[place + 1] = best[place], odds[place]
            best[place], odds[place] = symbol, final[symbol]
    for place in range(len(odds)):
        odds[place] = 2.0 ** odds[place]
    return max(entropy, 0.0)


class _Track:
    """A system with the rows of its recent events."""

    def __init__(self, style: Style, budget: int) -> None:
        self.vocabulary, self.system = style.vocabulary, style.system(budget)
        self.rows, self.n = Rows.empty(4 * WINDOW), 0
        self._event = np.zeros((1, len(COLUMNS)))
        self.begin_piece()

    def begin_piece(self) -> None:
        self.system.begin_piece()
        self.opening = True

    def place(self, timing: Timing) -> None:
        self._event[0] = (self.opening, 0, *timing)
        _fill_contexts(self.vocabulary, self.rows, self.n, self._event)

    def expect(self) -> Floats:
        return self.system.expect(self.rows, self.n)

    def hear(self, symbol: int, lasting: bool) -> None:
        cells = self.rows.cells
        cells[self.n, SYMBOL] = symbol
        self.system.hear(self.rows, self.n, lasting)
        self.n, self.opening = self.n + 1, False
        if self.n == len(cells):
            cells[:WINDOW], self.n = cells[-WINDOW:], WINDOW


class OnlinePredictor:
    """With `learning` off the long-term memory stays as it is; the short-term one always follows the piece."""

    def __init__(self, style: Style, budget: int, *, learning: bool = True, distribution: bool = False) -> None:
        assert style.preset.mode != "rhythm"
        self.mode: Mode = style.preset.mode
        self.style, self.learning = style, learning
        self._names, self._distribution = NAMES[self.mode], distribution
        self._track = _Track(style, budget)
        self._rhythm = _Track(style.rhythm, budget) if style.rhythm else None
        self._reads_onsets = style.vocabulary.timed or style.preset.ppm.decay is not None
        self._best, self._odds = np.zeros(LIKELIEST, np.int64), np.zeros(LIKELIEST)
        self._log, self._logged, self._broken = np.zeros((2 * budget, len(COLUMNS))), 0, True
        self._remembered = 0  # of the logged events
        self._last = self._ahead = UNTIMED
        self._expected: Timing | None = None  # what `_logs` and `_entropy` were worked out for

    def new_piece(self) -> None:
        """Clear the short-term memory."""
        for track in filter(None, (self._track, self._rhythm)):
            track.begin_piece()
        self._last = self._ahead = UNTIMED
        self._expected, self._broken = None, True

    def warm(self) -> None:
        """Compile or load every kernel that scoring may call."""
        spare = OnlinePredictor(self.style, 16)
        for onset in range(4):
            spare.learning = onset < 3
            spare.score(0, Timing(float(onset)))

    def restyle(self, style: Style) -> None:
        """Change to a style that `shares_memories_with` the present one."""
        for track, new in (self._track, style), (self._rhythm, style.rhythm):
            if track and new:
                track.vocabulary = new.vocabulary
                track.system.adopt(new.learned)
        self.style, self._expected = style, None

    def distribution(self, timing: Timing | None = None) -> Floats:
        """For the next event. With no timing, that is guessed as for `next`."""
        self._expect(self._ahead if timing is None else timing)
        probabilities = np.exp2(self._logs[BOTH], dtype=float)
        return probabilities / probabilities.sum()

    def score(self, symbol: int, timing: Timing) -> Prediction:
        """Score an event, then learn it."""
        self._expect(timing)
        entropy = self._entropy
        stm, ltm, both = map(abs, self._logs[:, symbol].tolist())
        before, timing_surprise = self._last, self._hear(symbol, timing, scoring=True)
        self._ahead = timing.following(before)
        self._expect(self._ahead)
        names, level = self._names, 1 - 2 ** (-both / (HALF_LEVEL * self.style.usual_surprise))
        likeliest = [(names[n], p) for n, p in zip(self._best.tolist(), self._odds.tolist(), strict=True)]
        everything = self.distribution().tolist() if self._distribution else None
        return Prediction(
            names[symbol], both, entropy, stm, ltm, level, likeliest, self._entropy, timing_surprise, everything
        )

    def memory(self) -> Memory:
        """A copy of what the long-term memory has learned live."""
        events = self._log[: self._logged]
        events = np.roll(events, -(self._logged % len(self._log)) if self._logged > len(self._log) else 0, axis=0)
        events[:1, memory.PIECE_START] = 1
        return Memory(self.mode, events, self._logged - self._remembered)

    def remember(self, past: Memory) -> None:
        """Learn the events of an earlier run, then begin a new piece."""
        if past.mode != self.mode:
            raise UnusableMemory(f"this memory is of {past.mode}, and the stream's mode is {self.mode}")
        try:
            check_events(past.events, len(self._names))
        except InputError as error:
            raise UnusableMemory(f"this memory is damaged: {error}") from None
        logged, learning, self.learning = self._logged, self.learning, True
        for opening, symbol, *columns in past.latest(len(self._log) // 2).events.tolist():
            if opening:
                self.new_piece()
            self._track.place(timing := Timing(*columns))
            self._hear(int(symbol), timing, scoring=False)
        self.learning, self._remembered = learning, self._remembered + self._logged - logged
        self.new_piece()

    def _expect(self, timing: Timing) -> None:
        wanted = timing if self._reads_onsets or timing.onset < 0 else Timing(-1.0, *timing[1:])
        if wanted != self._expected:
            self._track.place(wanted)
            self._logs, self._expected = self._track.expect(), wanted
            self._entropy = _summarise(self._logs, self._best, self._odds)

    def _hear(self, symbol: int, timing: Timing, scoring: bool) -> float | None:
        """Learn the event that the track has been placed for. Gives the surprise of its timing, if that has any."""
        track, rhythm, bits = self._track, self._rhythm, None
        if rhythm and (stride := int(track.rows.cells[track.n, STRIDE])) >= 0:
            rhythm.place(self._last)
            if scoring:
                bits = max(-float(rhythm.expect()[BOTH, stride]), 0.0)
            rhythm.hear(stride, self.learning)
        track.hear(symbol, self.learning)
        if self.learning:
            self._log[self._logged % len(self._log)] = (self._broken, symbol, *timing)
            self._logged += 1
        self._last, self._expected, self._broken = timing, None, not self.learning
        return bits
