"""The stage that turns each `Beat` into a `beat` message."""

import math
from typing import Any

from forehear.engine.beats.next_chord import NextChord
from forehear.engine.scored import Guessed, Scored
from forehear.messages import HeardBeat, Mark
from forehear.signals import Beat
from forehear.stage import INSTANT, Items, Stage


class Beats(Stage):
    """With `chords`, a beat waits as long as it may, so that a chord struck on it is known and is not foretold."""

    def __init__(self, stream: str, chords: NextChord | None = None) -> None:
        self._stream, self._chords = stream, chords
        self._waiting: Beat | None = None

    def feed(self, item: Any) -> Items:
        kind = type(item)
        if kind is Beat:
            earlier, self._waiting, self.deadline = self.close(item.t_known), item, item.t + Beat.LATEST
            waits = self._chords and self.deadline > item.t_known + INSTANT
            return earlier if waits else (*earlier, *self.close(item.t_known))
        if self._chords:
            if kind is Scored:
                self._chords.hear(item)
            elif kind is Guessed:
                self._chords.guess(item.chord)
            elif kind is Mark and item.what in ("piece", "gap"):
                out = self.close(item.t_known)
                self._chords.forget()
                return (*out, item)
        return (item,)

    def expire(self) -> Items:
        return self.close(self.deadline)

    def close(self, time: float) -> Items:
        beat, self._waiting, self.deadline = self._waiting, None, math.inf
        if beat is None:
            return ()
        message = HeardBeat(
            stream=self._stream,
            t=beat.t,
            t_known=time,
            bpm=beat.bpm,
            confidence=beat.confidence,
            next_t=beat.next_t,
            beat=beat.beat,
            beats=beat.beats,
            next_symbol=self._chords.after(beat) if self._chords else None,
        )
        return (message,)

    def warm(self) -> None:
        if self._chords:
            self._chords.warm()
