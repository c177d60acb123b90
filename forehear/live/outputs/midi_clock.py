"""From beats to a MIDI clock. Time is passed in, and nothing is sent from here."""

import math
from collections.abc import Mapping
from typing import Any

from forehear.adapters.midi.clock import ticks_a_beat
from forehear.config.playing import Signature
from forehear.music.midi import CLOCK, CONTINUE, SONG_POSITION, START, STOP, TICKS_A_QUARTER

SURE = 0.7  # the confidence at which the clock begins, or takes up a new tempo at once
DOUBTFUL = 0.4  # the confidence under which a beat counts towards `LOST`
STEERING, EASING = 0.5, 0.5  # the shares of an error in phase, and in tempo, that one certain beat puts right
MOST_STEERING = 0.08  # of a beat
JUMP = 1.15  # a tempo this many times another is a new one, and no waver
# Beats.
UNNUMBERED = 4  # after which the transport starts although the bar is unknown
MISPLACED = 8  # sure ones running that put the bar line elsewhere, after which it is moved
LOST = 16  # doubtful ones running, after which it stops: the playing has gone into free time
UNHEARD = 2.5  # without a message, after which it stops
TICKS_A_POSITION, POSITIONS = TICKS_A_QUARTER // 4, 1 << 14


class BeatClock:
    """A phase-locked loop: it bends its tempo to meet the beats that are foretold, and never skips or adds a tick.

    Ticks begin at the first sure beat, so that a drum machine knows the tempo when Start comes at the next bar line.
    """

    def __init__(self, signature: Signature | None = None) -> None:
        self._ticks, self._playing = ticks_a_beat(signature), False
        self.stop()

    def restate(self, signature: Signature | None) -> list[bytes]:
        """Take the metre of the beats to come. If they are of another note value it stops, to count afresh."""
        before, self._ticks = self._ticks, ticks_a_beat(signature)
        return [] if self._ticks == before else self.stop()

    def stop(self) -> list[bytes]:
        """End the ticks, and stop the transport if it was started."""
        messages = [bytes([STOP])] * self._playing
        self.due = math.inf  # the time of the next tick
        self._playing, self._count, self._misplaced, self._doubtful = False, 0, 0, 0
        self._origin: int | None = None  # the count at the start of the song
        self._moved: int | None = None  # the count at a bar line that the song is to be moved to
        return messages

    def hear(self, beat: Mapping[str, Any], next_time: float, period: float) -> None:
        """Take a `beat` message. `next_time` and `period` are its `next_t` and tempo in the seconds of `step`."""
        sure = beat["confidence"] >= SURE
        self._doubtful = self._doubtful + 1 if beat["confidence"] < DOUBTFUL else 0
        if self._doubtful >= LOST:
            return
        if self.due == math.inf:
            if not sure:
                return
            self.due, self._period, self._interval = next_time, period, period / self._ticks
        elif 1 / JUMP < period / self._period < JUMP:
            self._period += EASING * beat["confidence"] * (period - self._period)
        elif sure:
            self._period = period
        beats = (self._count + (next_time - self.due) * self._ticks / self._period) / self._ticks
        steering = STEERING * beat["confidence"] * (beats - round(beats))
        self._interval = self._period / self._ticks * (1 + max(-MOST_STEERING, min(steering, MOST_STEERING)))
        self._steered_until, self._until = next_time, next_time + (UNHEARD - 1) * self._period
        if sure:
            self._place(round(beats), beat.get("beat"), beat.get("beats"))

    def step(self, time: float) -> list[bytes]:
        """The messages that are due. After a stall of a whole beat it stops, as a burst of ticks would be worse."""
        messages: list[bytes] = []
        while self.due <= time:
            if self.due > self._until or time - self.due > self._period:
                return messages + self.stop()
            messages += [*self._transport(), bytes([CLOCK])]
            self._count += 1
            self.due += self._interval if self.due < self._steered_until else self._period / self._ticks
        return messages

    def _place(self, coming: int, number: int | None, beats: int | None) -> None:
        """`coming` counts the clock's beats up to the one foretold, and `number` is the last one's in its bar."""
        if number is None or beats is None:
            if self._origin is None and coming >= UNNUMBERED:
                self._origin = self._ahead(0, self._ticks)
            return
        bar = beats * self._ticks
        line = self._ahead((coming - number) * self._ticks, bar)
        if self._origin is None or not self._playing:
            self._origin = line
            return
        self._misplaced = self._misplaced + 1 if (line - self._origin) % bar else 0
        if self._misplaced >= MISPLACED:
            self._moved, self._origin, self._misplaced = line, line - round((line - self._origin) / bar) * bar, 0

    def _ahead(self, count: int, every: int) -> int:
        """The first count still to come that is a multiple of `every` from this one."""
        return self._count + (count - self._count) % every

    def _transport(self) -> list[bytes]:
        if not self._playing and self._count == self._origin:
            self._playing = True
            return [bytes([START])]
        if self._count != self._moved or self._origin is None:
            return []
        position = min((self._count - self._origin) // TICKS_A_POSITION, POSITIONS - 1)
        return [bytes([STOP]), bytes([SONG_POSITION, position & 127, position >> 7]), bytes([CONTINUE])]
