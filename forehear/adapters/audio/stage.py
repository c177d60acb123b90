"""What the stages that hear samples have in common."""

from typing import Any

from forehear.adapters.audio.resample import RATE
from forehear.jit import Floats
from forehear.signals import Audio, Control
from forehear.stage import Items, Stage

NEAR_THE_END = 0.05  # seconds; any nearer, and the cut itself may pass for a note


class AudioStage(Stage):
    """Follows `Resample`. Time is told by counting samples from the start or the last gap, never from block stamps."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._woken = False

    def feed(self, item: Any) -> Items:
        if isinstance(item, Audio):
            if self._origin is None:
                self._origin, self._woken = item.t, False
                self.begin()
            return self.hear(item.samples)
        if isinstance(item, Control) and item.action == "gap":
            return (*self.close(item.t), item)
        return (item,)

    def close(self, time: float) -> Items:
        if self._origin is None:
            return ()
        pending, self._origin = self.end(time), None
        return pending

    def time(self, sample: float) -> float:
        """The stream time of a sample, counted from the start of this run of audio."""
        return (self._origin or 0.0) + max(sample, 0) / RATE

    def opening_silence(self, frames: Floats) -> int:
        """How many of these frames come before the run's first sound. Networks skip them, so they change nothing."""
        if self._woken:
            return 0
        silent = next((n for n, frame in enumerate(frames) if frame.any()), len(frames))
        self._woken = silent < len(frames)
        return silent

    def begin(self) -> None:
        """Start afresh on a run of audio."""
        raise NotImplementedError

    def hear(self, samples: Floats) -> Items:
        """Take the run's next samples, at `RATE`, and give what they settle."""
        raise NotImplementedError

    def end(self, time: float) -> Items:
        """The run stopped at `time`: say what is pending and release what sounds."""
        raise NotImplementedError
