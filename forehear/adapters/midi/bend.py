"""Pitch bend as whole semitones: where a bend has come to rest, as against vibrato and the way there."""

import math

from forehear.music.midi import BEND_CENTRE

USUAL_RANGE, MPE_RANGE = 2.0, 48.0  # semitones to either end of the wheel
SETTLES = 0.1  # seconds at one semitone; the widest vibrato stays at its edge for less
HOLD = 0.6  # semitones from the settled one before it is left, so that a quarter tone does not flicker
TRAVEL = 0.25  # semitones of progress that show a slow bend to be still on its way


class Bend:
    """One channel's wheel. `settled` is the whole semitones that its notes are named by."""

    def __init__(self) -> None:
        self.range, self.semitones = USUAL_RANGE, 0.0
        self.settled = 0
        self.arrived = math.inf  # when it came to a semitone at which it has not settled yet
        self._mark = 0.0

    @property
    def heading(self) -> int:
        """The whole semitones at which the bend would settle if the wheel stayed where it is."""
        return self.settled if abs(self.semitones - self.settled) <= HOLD else round(self.semitones)

    @property
    def deadline(self) -> float:
        """The stream time at which it will have settled; infinite if it already has."""
        return self.arrived + SETTLES

    def move(self, t: float, value: int) -> None:
        """Take the wheel's 14-bit `value` at stream time `t`."""
        before, self.semitones = self.heading, self.range * (value - BEND_CENTRE) / BEND_CENTRE
        if self.heading == self.settled:
            self.arrived = math.inf
        elif (
            self.heading != before
            or math.copysign(1, self.heading - self.settled) * (self.semitones - self._mark) >= TRAVEL
        ):
            self.arrived, self._mark = t, self.semitones

    def settle(self) -> None:
        """Accept the present heading as the bend that notes are named by."""
        self.settled, self.arrived = self.heading, math.inf
