"""Following MIDI clock through the bars of a stated metre."""

import math
from collections import deque
from typing import NamedTuple

from forehear.config.playing import Signature
from forehear.music.midi import CONTINUE, SONG_POSITION, START, STOP, TICKS_A_QUARTER
from forehear.stage import INSTANT

# In ticks.
QUARTER, QUAVER, SEMIQUAVER, TRIPLET = (TICKS_A_QUARTER // parts for parts in (1, 2, 4, 3))
LOST = 0.25  # seconds from the nearest tick; that is a tick's length at 10 beats a minute


class Place(NamedTuple):
    """Where a tick falls, in ticks since the bar line."""

    t: float
    bar: int  # counts every bar line heard, so it never falls
    place: int
    length: int


def ticks_a_beat(signature: Signature | None) -> int:
    """A beat is a quarter note, unless a stated metre says otherwise."""
    return Clock.length(signature) // signature.pulses if signature else QUARTER


class Clock:
    """Follows MIDI clock. The place in the bar is known only with a metre, and a start, song position or downbeat."""

    def __init__(self, signature: Signature | None) -> None:
        self.signature = signature
        self._song: int | None = None  # the song position of the next tick
        self._origin = 0  # the song position of some bar line
        self._located = self._downbeat = self._stopped = False
        self.started = -math.inf  # the time of the latest start or continue
        self._bar = 0
        self._ticks: deque[Place] = deque(maxlen=512)

    @property
    def running(self) -> bool:
        """Whether the next tick will have a place in the song."""
        return not self._stopped and (self._song is not None or self._downbeat)

    @property
    def position(self) -> int | None:
        """Of the tick just taken, in ticks since some bar line; None if it has no place in the song."""
        return None if self._stopped or self._song is None else self._song - 1 - self._origin

    def restate(self, signature: Signature | None) -> None:
        """A new metre counts from the latest bar line."""
        if self.signature and self._song is not None:
            self._origin = self._song - (self._song - self._origin) % self.length(self.signature)
        self.signature = signature

    def downbeat(self) -> None:
        """Make the next tick a bar line."""
        self._downbeat = True

    def lose(self) -> None:
        """Forget the place in the bar, after ticks were missed."""
        self._song, self._located = None, False
        self._ticks.clear()

    def transport(self, t: float, data: bytes) -> None:
        """Take a start, stop, continue or song position message."""
        if data[0] in (START, CONTINUE):
            self.started = t
        if data[0] == START:
            self._song, self._origin, self._located, self._stopped = 0, 0, True, False
        elif data[0] == SONG_POSITION and len(data) == 3:
            self._origin = self._origin if self._located else 0
            self._song, self._located = SEMIQUAVER * (data[1] | data[2] << 7), True
        elif data[0] in (STOP, CONTINUE):
            self._stopped = data[0] == STOP

    def tick(self, t: float) -> Place | None:
        """Take a tick of the clock. Gives its place, or None if that is unknown or the transport is stopped."""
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

    def nearest(self, t: float) -> Place | None:
        """The tick nearest to `t`. It may be the one that is about to come: a sequencer can send its notes first."""
        if self.signature is None:
            return None
        ticks = self._ticks
        coming = self.started
        if ticks and ticks[-1].t >= coming:
            coming = ticks[-1].t + (min(ticks[-1].t - ticks[-2].t, LOST) if len(ticks) > 1 else LOST)
        best = None if self._stopped else self._next(coming)
        for tick in reversed(ticks):
            if best and abs(tick.t - t) > abs(best.t - t) + INSTANT:
                break
            best = tick
        return best if best and abs(best.t - t) < LOST - INSTANT else None

    def _next(self, t: float) -> Place | None:
        if self.signature is None or (self._song is None and not self._downbeat):
            return None
        length = self.length(self.signature)
        place = 0 if self._downbeat or self._song is None else (self._song - self._origin) % length
        return Place(t, self._bar + (place == 0), place, length)

    @staticmethod
    def length(signature: Signature) -> int:
        """The ticks in a bar."""
        return signature.beats * 4 * QUARTER // signature.unit
