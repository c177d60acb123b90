"""Places in the bar, from MIDI clock and a stated metre."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from forehear.adapters.keyboard import CONTINUE, SONG_POSITION, START, STOP, TICK
from forehear.config.playing import MetreSettings, Signature, parse_signature
from forehear.signals import Bar, Chord, Control, Midi, Note, Release, Sound
from forehear.stage import INSTANT, Items, Stage

# In ticks.
QUARTER, QUAVER, SEMIQUAVER, TRIPLET = 24, 12, 6, 8
PUSHED = 10  # a swung quaver or a semiquaver ahead of the bar line, but not a whole quaver
LOST = 0.25  # seconds from the nearest tick; that is a tick's length at 10 beats a minute


class Tick(NamedTuple):
    t: float
    bar: int  # counts every bar line heard, so it never falls
    place: int
    length: int


class Clock:
    """Follows MIDI clock. The place in the bar is known only with a metre, and a start, song position or downbeat."""

    def __init__(self, signature: Signature | None) -> None:
        self.signature = signature
        self._song: int | None = None  # the song position of the next tick
        self._origin = 0  # the song position of some bar line
        self._located = self._downbeat = self._stopped = False
        self._started = -math.inf
        self._bar = 0
        self._ticks: deque[Tick] = deque(maxlen=512)

    def restate(self, signature: Signature | None) -> None:
        """A new metre counts from the latest bar line."""
        if self.signature and self._song is not None:
            self._origin = self._song - (self._song - self._origin) % self._length(self.signature)
        self.signature = signature

    def downbeat(self) -> None:
        self._downbeat = True

    def lose(self) -> None:
        self._song, self._located = None, False
        self._ticks.clear()

    def transport(self, t: float, data: bytes) -> None:
        if data[0] in (START, CONTINUE):
            self._started = t
        if data[0] == START:
            self._song, self._origin, self._located, self._stopped = 0, 0, True, False
        elif data[0] == SONG_POSITION and len(data) == 3:
            self._origin = self._origin if self._located else 0
            self._song, self._located = SEMIQUAVER * (data[1] | data[2] << 7), True
        elif data[0] in (STOP, CONTINUE):
            self._stopped = data[0] == STOP

    def tick(self, t: float) -> Tick | None:
        if self._stopped:
            return None
        tick = self._next(t)
        if self._downbeat:
            self._origin = self._song = self._song or 0
            self._downbeat = False
        if self._song is not None:
            self._song += 1
        if tick:
            self._bar = tick.bar
            self._ticks.append(tick)
        return tick

    def nearest(self, t: float) -> Tick | None:
        """The tick nearest to `t`. It may be the one that is about to come: a sequencer can send its notes first."""
        if self.signature is None:
            return None
        ticks = self._ticks
        coming = self._started
        if ticks and ticks[-1].t >= coming:
            coming = ticks[-1].t + (min(ticks[-1].t - ticks[-2].t, LOST) if len(ticks) > 1 else LOST)
        best = None if self._stopped else self._next(coming)
        for tick in reversed(ticks):
            if best and abs(tick.t - t) > abs(best.t - t) + INSTANT:
                break
            best = tick
        return best if best and abs(best.t - t) < LOST - INSTANT else None

    def _next(self, t: float) -> Tick | None:
        if self.signature is None or (self._song is None and not self._downbeat):
            return None
        length = self._length(self.signature)
        place = 0 if self._downbeat or self._song is None else (self._song - self._origin) % length
        return Tick(t, self._bar + (place == 0), place, length)

    @staticmethod
    def _length(signature: Signature) -> int:
        return signature.beats * 4 * QUARTER // signature.unit


class Metre(Stage):
    """Gives events their place in the bar, and repeats a chord that sounds on over a bar line.

    `undecided` gives the onset of the earliest notes that may yet become a chord. A repeat waits for them, so that it
    never doubles a chord that was played a little late. The stage acts only on ticks, so with no clock it does nothing.
    """

    def __init__(self, settings: MetreSettings, undecided: Callable[[], float] = lambda: math.inf) -> None:
        self._clock = Clock(parse_signature(settings.signature) if settings.signature else None)
        self._undecided = undecided
        self._chord: Chord | None = None  # the played chord that is in force
        self._filled = 0  # the last bar that has had a chord
        self._line: Tick | None = None  # the bar line at which a repeat may be owed
        self._grace = math.inf  # a chord that starts before this time is on that bar line
        self._repeat_at = math.inf  # when sound was first heard in that bar
        self._latest, self._sound_began, self._sounding = 0.0, 0.0, False

    def feed(self, item: Any) -> Items:
        kind = type(item)
        if kind is Midi:
            if item.data[0] == TICK:
                return self._tick(item.t)
            self._clock.transport(item.t, item.data)
            self._line = None if item.data[0] == STOP else self._line
            return ()
        if kind is Sound:
            self._sounding, self._sound_began = item.on, item.t if item.on else self._sound_began
        elif kind is Note:
            tick = self._clock.nearest(item.t) if item.bar is None else None
            if tick:
                place = min(
                    _snap(tick.place, SEMIQUAVER), _snap(tick.place, TRIPLET), key=lambda p: abs(p - tick.place)
                )
                return (replace(item, bar=Bar(place % tick.length / QUARTER, tick.length / QUARTER)),)
        elif kind is Chord:
            return self._place(item)
        elif kind is Release:
            out = self._repeat(item.t, item.t_known) if item.t > self._grace else []
            self._chord = None
            return [*out, item]
        elif kind is Control:
            self._control(item)
        return (item,)

    def _control(self, control: Control) -> None:
        if control.action == "metre":
            self._clock.restate(None if control.value is None else parse_signature(str(control.value)))
        elif control.action == "downbeat":
            self._clock.downbeat()
        elif control.action == "gap":
            self._clock.lose()

    def _tick(self, t: float) -> Items:
        tick = self._clock.tick(t)
        if tick is None:
            self._line = None
            return ()
        if tick.place == 0:
            self._line, self._grace, self._repeat_at = tick, math.inf, math.inf
        if self._line is None or tick.place < QUAVER // 2:
            return ()
        self._grace = min(self._grace, t)
        if self._repeat_at == math.inf and (
            self._sounding or self._sound_began + self._grace > 2 * self._line.t + INSTANT
        ):
            self._repeat_at = self._sound_began if self._sound_began > self._grace else self._line.t
        undecided = self._undecided()
        return self._repeat(undecided, t) if undecided > self._grace else ()

    def _repeat(self, before: float, now: float) -> list[Chord]:
        """The repeat that is owed in this bar, if it belongs before that time."""
        line, chord = self._line, self._chord
        if line is None or chord is None or self._filled >= line.bar or self._repeat_at >= before:
            return []
        self._filled, self._line, self._latest = line.bar, None, max(self._latest, self._repeat_at)
        bar = Bar(0.0, line.length / QUARTER)
        return [replace(chord, t=self._latest, t_known=now, bar=bar, colour_surprise=0.0, held=True)]

    def _place(self, chord: Chord) -> Items:
        out: list[Chord] = []
        if chord.bar is None and (tick := self._clock.nearest(chord.t)):
            bar, place = tick.bar, _snap(tick.place, QUAVER)
            # Where the beat is a quaver, a chord on the last one is no anticipation.
            compound = self._clock.signature is not None and self._clock.signature.unit > 4
            if place >= tick.length or (tick.length - tick.place <= PUSHED and not compound):
                bar, place = bar + 1, 0
            if self._line and (bar, place) > (self._line.bar, 0):
                out = self._repeat(chord.t, chord.t_known)
            self._filled = max(self._filled, bar)
            chord = replace(chord, t=max(chord.t, self._latest), bar=Bar(place / QUARTER, tick.length / QUARTER))
        self._chord, self._latest = chord if chord.held is False else None, max(self._latest, chord.t)
        return [*out, chord]


def _snap(place: int, grid: int) -> int:
    return (place + grid // 2) // grid * grid
