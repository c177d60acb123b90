"""What is known of an event before its symbol is."""

import math
from typing import NamedTuple

from forehear.engine.memory import MOST_QUARTERS
from forehear.errors import InputError
from forehear.signals import Bar, Key, Written


class Timing(NamedTuple):
    """The columns of a `Memory` between the symbol and the weight."""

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
