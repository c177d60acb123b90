"""Beats from the ticks of MIDI clock."""

import math
from collections import deque

from forehear.adapters.midi.clock import LOST, QUARTER, Clock, ticks_a_beat
from forehear.signals import Beat
from forehear.stage import INSTANT

NEAREST = 0.6  # beats after the clock's last, before which one of the tracker's would only double it


class Metronome:
    """Gives a `Beat` for each of a clock that is running from a known place. With no metre, those are crotchets.

    Many keyboards send ticks all day whatever is played on them, so ticks alone give no beats.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._times: deque[float] = deque(maxlen=QUARTER + 1)  # of ticks; over a crotchet their jitter averages out
        self._owed: tuple[float, int] | None = None  # the time and position of a beat whose tempo is not yet known
        self._until = -math.inf

    def tick(self, t: float) -> Beat | None:
        """Take a tick that the clock has just taken. The very first has no tempo, so its beat comes with the second."""
        times, position = self._times, self._clock.position
        if times and t - times[-1] > (LOST if len(times) < 3 else min(LOST, 4 * self._tick())) + INSTANT:
            times.clear()
        times.append(t)
        if position is None:
            self._owed = None
            return None
        signature = self._clock.signature
        beats = signature.pulses if signature else None
        ticks = ticks_a_beat(signature)
        if position % ticks == 0:
            self._owed = t, position
        if self._owed is None or t - times[0] < INSTANT:
            return None
        (at, position), self._owed, period = self._owed, None, ticks * self._tick()
        if t - at > Beat.LATEST + INSTANT:
            return None
        self._until = at + NEAREST * period
        number, division = beats and position // ticks % beats + 1, 3 if signature and signature.compound else None
        return Beat(at, t, 60 / period, 1.0, at + period, number, beats, division)

    def overrides(self, beat: Beat) -> bool:
        """Whether a beat that was heard in the playing must give way to the clock."""
        latest = max(self._clock.started, self._times[-1] if self._times else -math.inf)
        return beat.t < self._until or (self._clock.running and beat.t_known - latest < LOST - INSTANT)

    def _tick(self) -> float:
        return (self._times[-1] - self._times[0]) / (len(self._times) - 1)
