"""A microphone to streams, with a true clock and plain warnings."""

import asyncio
import math
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.devices.microphone import BLOCKS_A_SECOND, Block, Device, Microphone
from forehear.live.inputs.feeds import Feed, Inbox
from forehear.live.stream import Stream
from forehear.signals import Audio, Control

POLL = 0.25  # seconds
MISSED_POLLS = 8  # without a block, after which the device counts as gone
WINDOW = 0.5  # seconds over which the quickest block is taken to have come without delay
SLIP = 0.1  # seconds of lasting delay that mean lost samples

SILENT, SILENT_FOR = 10 ** (-66 / 20), 4.0  # a peak, and seconds
LOUD, LOUD_FOR = 10 ** (-36 / 20), 10.0
CLIPPED, CLIPPED_FOR = 0.999, 5.0


class SampleClock:
    """Gives each block its place by counting samples, and skips ahead over those that were lost."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.origin: float | None = None  # the clock at sample 0; it follows the device's drift
        self.frame = 0  # of the next block
        self._window = (0.0, 0)  # its first moment and sample
        self._least = math.inf  # the shortest delay in this window
        self._late = math.inf  # that of the window before, if it was too long

    def place(self, stamp: float, count: int, broken: bool) -> int:
        """Count a block that arrived at `stamp`, and say how many samples were lost before it."""
        if self.origin is None:
            self.origin, self._window, broken = stamp - count / self.rate, (stamp, 0), False
        delay = stamp - self.origin - (self.frame + count) / self.rate
        self._least = min(self._least, delay)
        lost = delay if broken else 0.0
        if broken or min(stamp - self._window[0], (self.frame - self._window[1]) / self.rate) > WINDOW:
            late = math.inf
            if not broken and self._least <= SLIP:
                self.origin += self._least
            elif not broken and self._least > self._late - SLIP / 2:
                lost = self._least
            elif not broken:  # a backlog, which shrinks, or a loss that the device did not report, which stays
                late = self._least
            self._window, self._least, self._late = (stamp, self.frame), math.inf, late
        skipped = max(round(lost * self.rate), 0)
        self.frame += skipped + count
        return skipped


class Watcher:
    """Says what is plainly wrong with a stream's sound."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._quiet = self._loud = 0.0  # seconds of silence so far, and of sound since the last event
        self._sounded = False
        self._clipped = -math.inf
        self._events = 0

    def hear(self, samples: NDArray[np.float32], seconds: float) -> None:
        """Take a block that the stream has just heard, and set or clear the stream's complaint."""
        stream, sizes = self._stream, np.abs(samples)
        peak, t = float(sizes.max()), stream.listener.now
        self._sounded |= peak > SILENT
        # A rest is no fault. Silence from the start is, and so are exact zeros, which no open microphone gives.
        self._quiet = self._quiet + seconds if peak == 0 or not self._sounded else 0.0
        self._loud = self._loud + seconds * (peak > LOUD) if stream.events == self._events else 0.0
        self._events = stream.events
        if peak >= CLIPPED and np.count_nonzero(sizes >= CLIPPED) > 2:
            self._clipped = t
        problem = None
        if t - self._clipped < CLIPPED_FOR:
            problem = "the input is clipping; turn its gain down"
        elif self._quiet > SILENT_FOR:
            problem = "the input is silent; check its gain, --channel, and that forehear may use the microphone"
        elif self._loud > LOUD_FOR:
            mode = stream.listener.mode
            others = " or ".join(f"--mode {other}" for other in ("speech", "melody", "chords") if other != mode)
            problem = f"there is sound, but no {mode} can be heard in it; try {others}"
        stream.complain("sound", problem)


class AudioFeed(Feed):
    """Streams share a device, each with its own channel, because most can be opened only once."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._streams: list[tuple[Stream, int, Watcher]] = []
        self._clock = SampleClock(device.rate)
        self._microphone: Microphone | None = None
        self._inbox: Inbox[Block] | None = None
        self._broken = False
        self._missed = 0

    def attach(self, stream: Stream) -> None:
        """Feed this stream the channel that its settings name. Call it before `open`."""
        stream.rate = self.device.rate
        self._streams.append((stream, stream.settings.audio.channel - 1, Watcher(stream)))

    @property
    def _channels(self) -> list[int]:
        return [channel for _, channel, _ in self._streams]

    def open(self) -> None:
        self._inbox = Inbox(self._deliver, 30 * BLOCKS_A_SECOND, self._overflow)
        self._microphone = Microphone(self.device, self._channels, self._inbox.put)

    async def run(self) -> None:
        assert self._inbox
        while True:
            await asyncio.sleep(POLL)
            self._missed += 1
            if self._microphone and (self._microphone.finished or self._missed > MISSED_POLLS):
                gone, self._microphone = self._microphone, None
                self._inbox.drain()
                for stream, _, _ in self._streams:
                    stream.lost += 1
                    stream.gap()
                    stream.complain("sound", None)
                    stream.input_state(f"{self.device.name} is gone; waiting for it to return")
                await asyncio.to_thread(gone.close)
                self._inbox.drain()
                self._broken = True
            elif self._microphone is None:
                self._pass_time()
                await asyncio.sleep(POLL)
                with suppress(InputError):
                    again = asyncio.to_thread(Microphone.again, self.device, self._channels, self._inbox.put)
                    self._microphone, self._missed = await again, 0

    def _pass_time(self) -> None:
        """With no samples to count, the wall clock must end what is sounding."""
        if self._clock.origin is not None:
            self._clock.frame = max(self._clock.frame, round((now() - POLL - self._clock.origin) * self.device.rate))
            for stream, _, _ in self._streams:
                stream.advance(self._clock.frame / self.device.rate)

    def _overflow(self, count: int) -> None:
        self._broken = True

    def _deliver(self, block: Block) -> None:
        rate, count = self.device.rate, len(block.samples)
        broken = (self._broken or block.overflow) and self._clock.origin is not None
        broken |= self._clock.place(block.stamp, count, broken) > 0
        self._broken, self._missed = False, 0
        t = (self._clock.frame - count) / rate
        for column, (stream, _, watcher) in enumerate(self._streams):
            if not stream.open:
                continue
            stream.origin = self._clock.origin or stream.origin
            if broken:
                stream.lost += stream.state == "listening"
                stream.feed(Control(t, "gap"))
            if self._microphone and stream.state == "waiting":
                stream.input_state(None)
            samples = np.ascontiguousarray(block.samples[:, column])
            stream.feed(Audio(t, samples, rate))
            watcher.hear(samples, count / rate)

    def close(self) -> None:
        if self._microphone:
            self._microphone.close()
            self._microphone = None
        if self._inbox:
            self._inbox.drain()
