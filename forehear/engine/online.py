"""A style following one stream of events: score, learn, look ahead."""

import math
from copy import copy, deepcopy

import numpy as np

from forehear.engine import memory
from forehear.engine.idyom.combine import BOTH, LTM, STM
from forehear.engine.intervals import Intervals
from forehear.engine.memory import COLUMNS, KeyHearer, Memory, check_events
from forehear.engine.mixer.lag_memory import WINDOW
from forehear.engine.rank import Rank
from forehear.engine.scored import Prediction
from forehear.engine.style import Style
from forehear.engine.timing import UNTIMED, Timing
from forehear.engine.viewpoints.context import FIELDS, ROW, Rows, fill_contexts
from forehear.errors import InputError, UnusableMemory
from forehear.jit import Floats, Ints, f32, fixed, lean_kernel
from forehear.nn.fastmath import exp2
from forehear.signals import Doubt, Key
from forehear.symbols import NAMES, Mode

LIKELIEST = 5
HALF_LEVEL = 1.5  # times the style's usual surprise. Played music runs above the charts that styles learn from.
MOST_USUAL = 2.5  # bits; a style that is more surprised than this would never reach a trigger
SYMBOL, STRIDE = FIELDS.index("symbol"), FIELDS.index("stride")
_fill_contexts = fixed(fill_contexts)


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
        self._weights = self.rows.named["weight"]
        self._event = np.zeros((1, len(COLUMNS)))
        self.begin_piece()

    def begin_piece(self) -> None:
        self.system.begin_piece()
        self.opening = True

    def fork(self, room: int) -> "_Track":
        fork = copy(self)
        fork.system, fork.rows = self.system.fork(room), Rows.over(self.rows.named.view(np.uint8).copy().view(ROW))
        fork._weights = fork.rows.named["weight"]
        return fork

    def place(self, timing: tuple[float, ...]) -> None:
        self._event[0] = (self.opening, 0, *timing, 1)
        _fill_contexts(self.vocabulary, self.rows, self.n, self._event)

    def expect(self) -> Floats:
        return self.system.expect(self.rows, self.n)

    def hear(self, symbol: int, lasting: bool, weight: float = 1.0) -> None:
        cells = self.rows.cells
        cells[self.n, SYMBOL], self._weights[self.n] = symbol, weight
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
        self._rank, self._intervals = Rank(), Intervals(self.mode)
        self._heard_key: Key | None = None
        self._remembered = 0  # of the logged events
        self._last = self._ahead = UNTIMED
        self._expected: tuple[float, ...] | None = None  # what `_logs`, `_entropy` and `_likeliest` are for

    def new_piece(self) -> None:
        """Clear the short-term memory."""
        for track in filter(None, (self._track, self._rhythm)):
            track.begin_piece()
        self._last = self._ahead = UNTIMED
        self._expected, self._broken, self._heard_key = None, True, None
        self._intervals = Intervals(self.mode)

    @property
    def coming(self) -> Timing:
        """The likeliest timing of the next event."""
        return self._ahead._replace(onset=self._intervals.next_t or UNTIMED.onset)

    def fork(self, room: int) -> "OnlinePredictor":
        """A predictor that goes on from here for up to `room` events, and leaves this one's memories as they are."""
        fork = copy(self)
        fork._track, fork._rhythm, fork._rank = self._track.fork(room), None, Rank()
        fork._intervals, fork._best, fork._odds = deepcopy((self._intervals, self._best, self._odds))
        fork.learning, fork._distribution, fork._expected = False, False, None
        return fork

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

    def score(
        self, symbol: int, timing: Timing, doubt: Doubt | None = None, weight: float = 1.0, key: Key | None = None
    ) -> Prediction:
        """Score an event, then learn it with this `weight`. `key` is the one heard in the playing, up to its end."""
        timing = self._in_heard_key(timing)
        self._expect(timing)
        entropy, expected = self._entropy, list(self._likeliest)
        stm, ltm, surprise = self._surprises(symbol, doubt)
        before, timing_surprise = self._last, self._hear(symbol, timing, weight, scoring=True)
        interval_surprise = self._intervals.step(symbol, timing.onset)
        self._heard_key = key
        self._ahead = self._in_heard_key(timing.following(before))
        self._expect(self._ahead)
        level = self._level(surprise)
        return Prediction(
            symbol=self._names[symbol],
            surprise=surprise,
            entropy=entropy,
            stm_surprise=stm,
            ltm_surprise=ltm,
            level=level,
            next=list(self._likeliest),
            next_entropy=self._entropy,
            rank=self._rank.step(surprise, level),
            expected=expected,
            key=key or (Key(int(timing.tonic), bool(timing.minor)) if timing.tonic >= 0 else None),
            timing_surprise=interval_surprise if self.mode == "chords" else timing_surprise,
            next_t=None if self.mode == "speech" else self._intervals.next_t,
            distribution=self.distribution().tolist() if self._distribution else None,
        )

    def appraise(self, symbol: int, doubt: Doubt | None) -> tuple[float, float]:
        """The surprise and the level that an event would have if it came when it is expected. Nothing is learned."""
        self._expect(self._ahead)
        surprise = self._surprises(symbol, doubt)[BOTH]
        return surprise, self._level(surprise)

    def familiarity(self) -> Floats:
        """For each symbol, the bits by which this piece makes it likelier to come next than the style alone does."""
        self._expect(self._ahead)
        return self._logs[BOTH] - self._logs[LTM]

    def _surprises(self, symbol: int, doubt: Doubt | None) -> list[float]:
        """To the short-term memory, to the long-term one, and to both."""
        if doubt is None:
            return [abs(bits) for bits in self._logs[:, symbol].tolist()]
        symbols, weights, trust, power = doubt
        stm = ltm = both = 0.0
        bits = self._logs.item
        for symbol, weight in zip(symbols, weights, strict=True):  # so few that numpy would be slower
            stm += weight * math.exp2(power * bits(STM, symbol))
            ltm += weight * math.exp2(power * bits(LTM, symbol))
            both += weight * math.exp2(power * bits(BOTH, symbol))
        return [max(0.0, -math.log2(mean) * trust / power) for mean in (stm, ltm, both)]

    def _level(self, surprise: float) -> float:
        return 1 - 2 ** (-surprise / (HALF_LEVEL * min(self.style.usual_surprise, MOST_USUAL)))

    def _in_heard_key(self, timing: Timing) -> Timing:
        if self._heard_key is None or self.style.own_key:
            return timing
        return Timing(*timing[:3], *self._heard_key, *timing[5:])

    def memory(self) -> Memory:
        """A copy of what the long-term memory has learned live."""
        events = self._log[: self._logged]
        events = np.roll(events, -(self._logged % len(self._log)) if self._logged > len(self._log) else 0, axis=0)
        events[:1, memory.PIECE_START] = 1
        return Memory(self.mode, events, self._logged - self._remembered)

    def remember(self, past: Memory, keys: KeyHearer | None = None) -> None:
        """Learn the events of an earlier run, then begin a new piece. `keys` finds the key where it stored none."""
        if past.mode != self.mode:
            raise UnusableMemory(f"this memory is of {past.mode}, and the stream's mode is {self.mode}")
        try:
            check_events(past.events, len(self._names))
        except InputError as error:
            raise UnusableMemory(f"this memory is damaged: {error}") from None
        past = past.latest(len(self._log) // 2)
        if keys and not self.style.own_key:
            past = past.with_keys(keys)
        logged, learning, self.learning = self._logged, self.learning, True
        for opening, symbol, *columns, weight in past.events.tolist():
            if opening:
                self.new_piece()
            self._track.place(timing := Timing(*columns))
            self._hear(int(symbol), timing, abs(weight), scoring=False)
        self.learning, self._remembered = learning, self._remembered + self._logged - logged
        self.new_piece()

    def _expect(self, timing: Timing) -> None:
        wanted = timing if self._reads_onsets else (-1.0, *timing[1:])
        if wanted != self._expected:
            self._track.place(wanted)
            self._logs, self._expected = self._track.expect(), wanted
            self._entropy = _summarise(self._logs, self._best, self._odds)
            names = map(self._names.__getitem__, self._best.tolist())
            self._likeliest = tuple(zip(names, self._odds.tolist(), strict=True))

    def _hear(self, symbol: int, timing: Timing, weight: float, scoring: bool) -> float | None:
        """Learn the event that the track has been placed for. Gives the surprise of its timing, if that has any."""
        track, rhythm, bits = self._track, self._rhythm, None
        if rhythm and (stride := int(track.rows.cells[track.n, STRIDE])) >= 0:
            rhythm.place(self._last)
            if scoring:
                bits = max(-float(rhythm.expect()[BOTH, stride]), 0.0)
            rhythm.hear(stride, self.learning)
        track.hear(symbol, self.learning, weight)
        if self.learning:
            self._log[self._logged % len(self._log)] = (self._broken, symbol, *timing, weight)
            self._logged += 1
        self._last, self._expected, self._broken = timing, None, not self.learning
        return bits
