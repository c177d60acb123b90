"""MIDI controllers, triggers and clock out."""

import asyncio
import logging
import math
from contextlib import suppress

from forehear.config.playing import parse_signature
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.devices.midi_out import MidiOutput
from forehear.live import plan
from forehear.live.outputs.midi_clock import BeatClock
from forehear.live.outputs.midi_routes import TICK, Routes
from forehear.live.outputs.sink import Record, Sink

log = logging.getLogger(__name__)

CHECK_EVERY = 0.2  # seconds between looks at whether the port is still there, or is back
QUICKEST_BEAT = 0.06  # seconds; no machine follows a replay that is faster, and its ticks would flood the port


class MidiSink(Sink):
    """Sends what the `[midi_out]` table asks for, and finds its port again after unplugging."""

    name = "midi_out"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        _check_streams(settings)
        if settings.midi_out.clock and settings.midi.clock_device:
            raise InputError(
                "--clock-out makes forehear the source of the clock, so it cannot follow midi.clock_device"
            )
        self._routes = Routes(settings.midi_out)
        self._stirred = asyncio.Event()
        self._clock = BeatClock() if settings.midi_out.clock else None
        self._may_lead, self._leader = settings.midi_out.clock_stream, ""  # the stream that the clock follows
        self._statuses: dict[str, Record] = {}
        self._ticking = asyncio.Event()
        self._output = MidiOutput(settings.midi_out.device, settings.midi.api)
        self._write(self._routes.positions())
        log.info("MIDI out on %s", self._output.name)

    def put(self, record: Record, decided: float | None = None) -> None:
        if self._clock:
            self._steer(self._clock, record, now() if decided is None else decided)
        super().put(record, decided)

    def send_now(self, record: Record) -> bool:
        messages = self._routes.feed(record, now())
        self._stirred.set()
        if messages:
            self._write(messages)
        return True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.pump())
            tasks.create_task(self._glide())
            tasks.create_task(self._watch())
            if self._clock:
                tasks.create_task(self._tick(self._clock))

    def close(self) -> None:
        with suppress(OSError):
            self._write(self._routes.stop() + (self._clock.stop() if self._clock else []))
        self._output.close()

    def _steer(self, clock: BeatClock, record: Record, decided: float) -> None:
        """The first stream to be sure of its beat leads, for as long as it has one."""
        stream = record["stream"]
        if record["kind"] == "status":
            self._statuses[stream] = record
        elif record["kind"] == "beat" and self._may_lead in (None, stream):
            self._leader = stream if clock.due == math.inf else self._leader
            if stream == self._leader:
                status = self._statuses.get(stream, {})
                speed, metre = status.get("speed", 1.0), status.get("metre")
                with suppress(OSError):  # `_watch` reports it
                    self._write(clock.restate(parse_signature(metre) if metre else None))
                period = 60 / record["bpm"] / speed
                if period >= QUICKEST_BEAT:
                    clock.hear(record, decided + (record["next_t"] - record["t_known"]) / speed, period)
                    self._ticking.set()

    async def _tick(self, clock: BeatClock) -> None:
        while await self._ticking.wait():
            while clock.due < math.inf:
                await asyncio.sleep(clock.due - now())
                with suppress(OSError):  # `_watch` reports it
                    self._write(clock.step(now()))
            self._ticking.clear()

    async def _glide(self) -> None:
        while await self._stirred.wait():
            while self._routes.busy:
                await asyncio.sleep(TICK)
                with suppress(OSError):  # `_watch` reports it
                    self._write(self._routes.step(now()))
            self._stirred.clear()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(CHECK_EVERY)
            self._output.poll()
            if not self._output.is_open:
                self.problem = self._absence
            elif self.problem:
                self.problem = None
                # A machine that has been away has lost its place, or never heard Start.
                self._write(self._routes.positions() + (self._clock.stop() if self._clock else []))

    @property
    def _absence(self) -> str:
        return f"{self._output.name} is gone; waiting for it to return"

    def _write(self, messages: list[bytes]) -> None:
        if not self._output.is_open:
            raise OSError(self._absence)
        for message in messages:
            self._output.send(message)


def _check_streams(settings: Settings) -> None:
    names = [part.name("") for part in plan.parts(settings) if part.settings.stream]
    routes = (*settings.midi_out.controllers, *settings.midi_out.triggers)
    for stream in (settings.midi_out.clock_stream, *(route.stream for route in routes)):
        if names and stream not in (None, *names):
            raise InputError(f"midi_out: no stream is named '{stream}'; there is {', '.join(map(repr, names))}")
