"""The stage that runs the front end, and stamps its rows with stream time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from forehear.adapters.audio.pitch import HOP
from forehear.adapters.audio.resample import RATE
from forehear.adapters.speech.frames import FrontEnd
from forehear.config.speech import SpeechSettings
from forehear.jit import Floats
from forehear.nn.network import Model
from forehear.signals import Audio, Control
from forehear.stage import Items, Stage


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


class Framing(Stage):
    """`Audio` at `RATE` to `Rows`."""

    def __init__(self, model: Model, settings: SpeechSettings) -> None:
        self._new = lambda: FrontEnd(model, settings.lowest_hz, settings.highest_hz)
        self._front: FrontEnd | None = None
        self._origin, self._count = 0.0, 0

    def feed(self, item: Any) -> Items:
        if isinstance(item, Audio):
            if self._front is None:
                self._front, self._origin, self._count = self._new(), item.t, 0
            return self._rows(self._front, item.samples)
        if isinstance(item, Control) and item.action == "gap":
            return (*self.close(item.t), item)
        return (item,)

    def close(self, time: float) -> Items:
        front, self._front = self._front, None
        return self._rows(front, np.zeros(front.delay - HOP, np.float32), time) if front else ()

    def _rows(self, front: FrontEnd, samples: Floats, ended: float = math.inf) -> Items:
        table = front.feed(samples)
        self._count += len(table)
        return (Rows(table, self._count - len(table), self._origin, front.delay, ended),) if len(table) else ()

    def warm(self) -> None:
        self._new().feed(np.zeros(RATE // 4, np.float32))
