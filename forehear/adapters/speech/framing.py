"""The stage that runs the front end, and stamps its rows with stream time."""

import math
from dataclasses import dataclass

import numpy as np

from forehear.adapters.audio.pitch import HOP
from forehear.adapters.audio.resample import RATE
from forehear.adapters.audio.stage import AudioStage
from forehear.adapters.speech.frames import FrontEnd
from forehear.adapters.speech.harmonics import HarmonicTrack
from forehear.config.speech import SpeechSettings
from forehear.jit import Floats
from forehear.nn.network import Model
from forehear.stage import Items


@dataclass(slots=True)
class Rows:
    """Part of the front end's table. Frames are counted from `origin`, the start of a run of audio with no gap."""

    table: Floats
    first: int
    origin: float
    delay: int  # samples
    ended: float = math.inf  # when the run ended, if these rows were forced out by that

    def time(self, frame: int) -> float:
        """The stream time of a frame's centre."""
        return self.origin + frame * HOP / RATE

    def known(self, frame: int) -> float:
        """The stream time at which a frame's row became known."""
        return self.ended if self.ended < math.inf else self.origin + (frame * HOP + self.delay) / RATE

    @property
    def t_known(self) -> float:
        """When the first of these rows became known, by which a chain orders them."""
        return self.known(self.first)


class Framing(AudioStage):
    """`Audio` at `RATE` to `Rows` of the front end's columns and then those of a `HarmonicTrack`."""

    def __init__(self, model: Model, settings: SpeechSettings) -> None:
        super().__init__()
        self._new = lambda: FrontEnd(model, settings.lowest_hz, settings.highest_hz)

    def begin(self) -> None:
        self._front, self._harmonics, self._count = self._new(), HarmonicTrack(), 0

    def hear(self, samples: Floats) -> Items:
        self._harmonics.add(samples)
        return self._rows(samples)

    def end(self, time: float) -> Items:
        return self._rows(np.zeros(self._front.delay - HOP, np.float32), time)

    def _rows(self, samples: Floats, ended: float = math.inf) -> Items:
        if not len(table := self._front.feed(samples)):
            return ()
        table = np.concatenate((table, self._harmonics.take(len(table))), axis=1)
        first, self._count = self._count, self._count + len(table)
        return (Rows(table, first, self.time(0), self._front.delay, ended),)

    def warm(self) -> None:
        self._new().feed(np.zeros(RATE // 4, np.float32))
        HarmonicTrack().take(1)
