"""MIDI controllers and triggers out."""

import asyncio
import logging
from contextlib import suppress

from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.devices.midi_out import MidiOutput
from forehear.live import plan
from forehear.live.outputs.midi_routes import TICK, Routes
from forehear.live.outputs.sink import Record, Sink

log = logging.getLogger(__name__)

CHECK_EVERY = 0.2  # seconds between looks at whether the port is still there, or is back


class MidiSink(Sink):
    """Sends what the `[midi_out]` table asks for, and finds its port again after unplugging."""

    name = "midi_out"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        _check_streams(settings)
        self._routes = Routes(settings.midi_out)
        self._stirred = asyncio.Event()
        self._output = MidiOutput(settings.midi_out.device, settings.midi.api)
        self._write(self._routes.positions())
        log.info("MIDI out on %s", self._output.name)

    async def send(self, record: Record) -> None:
        messages = self._routes.feed(record, now())
        self._stirred.set()
        if messages:
            self._write(messages)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.pump())
            tasks.create_task(self._glide())
            tasks.create_task(self._watch())

    def close(self) -> None:
        with suppress(OSError):
            self._write(self._routes.stop())
        self._output.close()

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
                self._write(self._routes.positions())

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
    for route in (*settings.midi_out.controllers, *settings.midi_out.triggers):
        if names and route.stream not in (None, *names):
            raise InputError(f"midi_out: no stream is named '{route.stream}'; there is {', '.join(map(repr, names))}")
