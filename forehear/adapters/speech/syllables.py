"""The stage that turns the front end's rows into syllables, and describes each once enough has followed it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forehear.adapters.speech.cutting import LONGEST, Cutter, GivenCuts, Segment
from forehear.adapters.speech.features import AHEAD, BEHIND, SILENCE, Context, Described, describe
from forehear.adapters.speech.frames import HZ, LEVEL, SPEECH
from forehear.adapters.speech.framing import Rows
from forehear.adapters.speech.harmonics import COLUMNS
from forehear.adapters.speech.shape import contour, shape
from forehear.adapters.speech.speaker import Norms, Speaker
from forehear.jit import Floats
from forehear.signals import Control, Sound, Syllable
from forehear.stage import Chain, Items, Stage
from forehear.symbols import LENGTHS, MOVEMENTS

KEPT = BEHIND + LONGEST + AHEAD + 10  # rows
SPARE = np.zeros((100, COLUMNS))  # room for those to come
MOVES = 1.5  # semitones that make a rise or a fall
MID_LENGTH = 0.45  # z-scores within this of zero are `mid`: about a third of all syllables


@dataclass(slots=True)
class _Phrase:
    """The latest syllables since a silence."""

    segments: deque[Segment] = field(default_factory=lambda: deque(maxlen=6))
    features: deque[dict[str, float]] = field(default_factory=lambda: deque(maxlen=2))
    count: int = 0


def _silence(count: int) -> Floats:
    rows = np.zeros((count, COLUMNS))
    rows[:, LEVEL] = -150.0
    return rows


class Syllables(Stage):
    """`Rows` to `Sound`, `Syllable`, and for each syllable one `Described`."""

    def __init__(self, calibration: Norms | None = None, cutter: Callable[[], Cutter] = Cutter) -> None:
        self._calibration, self._speaker, self._new_cutter = calibration, Speaker(calibration), cutter
        self._begin()

    def _begin(self) -> None:
        self._cutter = self._new_cutter()
        self._rows: Rows | None = None
        self._table, self._first = _silence(KEPT), -KEPT
        self._waiting: deque[Segment] = deque()
        self._phrase = _Phrase()
        self._latest_end = -SILENCE
        self._sounding = False

    def feed(self, item: Any) -> Items:
        if isinstance(item, Rows):
            return self._scan(item)
        if isinstance(item, Control) and item.action == "gap":
            return (*self.close(item.t), item)
        if isinstance(item, Control) and item.action == "piece":
            self._speaker = Speaker(self._calibration)
        return (item,)

    def close(self, time: float) -> Items:
        if (rows := self._rows) is None:
            return ()
        out = self._scan(Rows(_silence(2 * AHEAD), rows.first + len(rows.table), rows.origin, rows.delay, time))
        self._begin()
        return out

    def _scan(self, rows: Rows) -> list[Any]:
        self._rows = rows
        self._keep(rows)
        out: list[Any] = []
        for frame, row in enumerate(rows.table.tolist(), rows.first):
            if segment := self._cutter.step(frame, row):
                t, known = rows.time(segment.start), rows.known(frame)
                if not self._sounding:
                    self._sounding = True
                    out.append(Sound(t, known, True))
                out.append(Syllable(t, known, self._hear(segment, frame)))
            if self._waiting:
                if self._waiting[0].end + AHEAD <= frame + 1:
                    out.append(self._describe(rows, frame))
            elif self._sounding and (self._cutter.begun is None or frame - self._latest_end > LONGEST + AHEAD):
                self._sounding = False
                out.append(Sound(rows.time(self._latest_end), rows.known(frame), False))
        return out

    def _keep(self, rows: Rows) -> None:
        """Add rows to the table, which is laid out afresh only when it is full."""
        place = rows.first - self._first
        if place + len(rows.table) <= len(self._table):
            self._table[place : place + len(rows.table)] = rows.table
        else:
            self._table = np.concatenate((self._table[place - KEPT : place], rows.table, SPARE))
            self._first = rows.first - KEPT

    def _stretch(self, segment: Segment, frame: int) -> tuple[Floats, int]:
        """The rows from well before a syllable up to `frame`, and the frame that they start at."""
        first = max(segment.start, segment.end - LONGEST) - BEHIND
        return self._table[first - self._first : frame + 1 - self._first], first

    def _hear(self, segment: Segment, frame: int) -> int:
        """Let the speaker's norms learn from a syllable, and give its symbol."""
        rows, first = self._stretch(segment, frame)
        pitch = contour(rows)
        this = shape(rows, pitch, BEHIND, segment.end - first)
        traits, (mean, spread) = this.traits, self._speaker.norms
        self._speaker.hear(traits, segment.start - self._latest_end >= SILENCE)
        self._waiting.append(segment)
        self._latest_end = segment.end
        z = (traits.length - mean.length) / spread.length
        voiced = this.nucleus_start + np.flatnonzero(rows[this.nucleus_start : this.end, HZ])
        movement = _movement(pitch[voiced].tolist())
        return MOVEMENTS.index(movement) * len(LENGTHS) + (z > -MID_LENGTH) + (z > MID_LENGTH)

    def _describe(self, rows: Rows, frame: int) -> Described:
        segment = self._waiting.popleft()
        if self._phrase.segments and segment.start - self._phrase.segments[-1].end >= SILENCE:
            self._phrase = _Phrase()
        phrase, (table, first) = self._phrase, self._stretch(segment, frame)
        start, end = self._waiting[0][:2] if self._waiting else (self._cutter.begun, frame + 1)
        pause = AHEAD if start is None else min(start - segment.end, AHEAD)
        context = Context(
            rows=table,
            segment=segment._replace(start=BEHIND, end=segment.end - first),
            before=[(max(one.start - first, 0), one.end - first) for one in phrase.segments if one.end - first > 10],
            after=(start - first, end - first) if start is not None and pause < SILENCE else None,
            pause=pause,
            earlier=phrase.features,
            place=phrase.count,
        )
        times = rows.time(segment.start), rows.time(segment.end), rows.known(frame)
        described = describe(context, self._speaker.norms, *times)
        phrase.segments.append(segment)
        phrase.features.append(described.features)
        phrase.count += 1
        return described

    def warm(self) -> None:
        example()


def _movement(pitch: list[float]) -> str:
    """The class of the voiced pitch from a syllable's nucleus to its end."""
    if not pitch:
        return "level"
    first, last, top, bottom = pitch[0], pitch[-1], max(pitch), min(pitch)
    peak, dip = top - max(first, last), min(first, last) - bottom
    if max(peak, dip) >= max(MOVES * 2 / 3, abs(last - first) / 3):
        return "peak" if peak >= dip else "dip"
    return "rise" if last - first >= MOVES else "fall" if first - last >= MOVES else "level"


def example() -> Described:
    """A made-up syllable with a pitch peak, which passes through every kernel and shows every feature's name."""
    table = np.zeros((40, COLUMNS))
    table[:, SPEECH], table[:, HZ] = 1, 100 + 30 * np.hanning(40)
    chain = Chain([Syllables(cutter=lambda: GivenCuts([Segment(0, 40)]))])
    out = chain.feed(Rows(table, 0, 0.0, 0)) + chain.close(1.0)
    return next(item for item in out if isinstance(item, Described))
