"""A file to a stream, as if it were being played."""

import asyncio
import itertools
import math
from collections.abc import Iterator, Sequence

from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.live import loop
from forehear.live.inputs.feeds import Feed
from forehear.live.stream import Stream
from forehear.live.word_worker import UNHEARD
from forehear.piece import Source
from forehear.signals import Audio, Signal

BLOCK = 0.02  # seconds of audio at a time, at speed 1
STEP = 0.05  # seconds; the longest wait, so that a control from outside is stamped this near to its time
BUNCH = 0.0005  # seconds that a wait may run over, for each unit of speed above 1: waking costs more than hearing
TURN = 0.001  # seconds for which playing that is behind keeps the loop to itself, or up to four times that if sped up
BEHIND = 0.25  # seconds by which playing may lag before its clock is put back
BACKLOG = 64  # messages waiting at a sound output, above which playing waits for it


class Player(Feed):
    """Playing that is held up goes on from where it was, so no input is lost and nothing comes in a burst."""

    def __init__(self, stream: Stream, source: Source) -> None:
        self.stream, self._end = stream, source.end
        self._signals = iter(source.signals)
        if source.medium == "audio":
            self._signals, ahead = itertools.tee(self._signals)
            stream.rate = next((signal.rate for signal in ahead if isinstance(signal, Audio)), 16_000)
        self._bunch = min(BUNCH * max(stream.speed - 1, 0), STEP)
        self._turn_ends = 0.0  # on the clock; then the loop's other tasks get theirs
        self._reached = 0.0  # the stream's time when the clock was last read
        self.fault: InputError | None = None  # what was wrong with the file, if playing ended there

    async def run(self) -> None:
        try:
            await self._play()
        except InputError as error:
            self.fault = error

    async def _play(self) -> None:
        stream = self.stream
        stream.origin = now()
        for signal in self._blocks():
            if isinstance(signal, Audio):
                await self._run_to(signal.t)
                await self._wait(signal.end)
            elif signal.t_known > self._reached or now() > self._turn_ends:
                await self._run_to(signal.t_known)
            stream.feed(signal)
        await self._run_to(self._end)
        stream.advance(self._end)

    def _blocks(self) -> Iterator[Signal]:
        for signal in self._signals:
            if not isinstance(signal, Audio):
                yield signal
                continue
            seconds = min(BLOCK * self.stream.speed, UNHEARD if self.stream.worker else math.inf)
            size, first = math.ceil(seconds * signal.rate), round(signal.t * signal.rate)
            for n in range(0, len(signal.samples), size):
                yield Audio((first + n) / signal.rate, signal.samples[n : n + size], signal.rate)

    async def _run_to(self, t: float) -> None:
        """Wait for `t`, and meet the deadlines before it on time."""
        stream = self.stream
        while (step := min(stream.listener.deadline, stream.listener.now + STEP * stream.speed)) < t:
            await self._wait(step)
            stream.advance(step)
        await self._wait(t)

    async def _wait(self, t: float) -> None:
        stream = self.stream
        while any(sink.backlog > BACKLOG and not sink.problem for sink in stream.sinks):
            await asyncio.sleep(0.001)
        while stream.worker and stream.worker.lagging:
            await asyncio.sleep(0.001)
        due = stream.origin + t / stream.speed
        if due > (moment := now()) or moment > self._turn_ends:
            await asyncio.sleep(due - moment + (due > moment) * self._bunch)
            moment = now()
            self._turn_ends = moment + min(TURN * stream.speed, 4 * TURN)
        if moment - due > min(BEHIND, stream.settings.live.stale_after / 4):
            stream.origin += moment - due
        self._reached = stream.time(moment)


class Players(Feed):
    """Plays to several streams at once, until the last has ended."""

    def __init__(self, players: Sequence[Player]) -> None:
        self._players = players

    async def run(self) -> None:
        running = [asyncio.create_task(player.run()) for player in self._players]
        try:
            await asyncio.gather(*running)
        finally:
            await loop.cancel(*running)
