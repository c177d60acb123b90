"""Listening to devices, and replaying files."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from forehear.config.settings import Settings
from forehear.engine.memory import Memory
from forehear.errors import InputError, UnusableMemory
from forehear.live import plan
from forehear.live.inputs.feeds import Feed
from forehear.live.inputs.player import Player
from forehear.live.service import Service, warmed
from forehear.live.stream import Stream
from forehear.piece import Source

if TYPE_CHECKING:
    from forehear.listener import Listener

log = logging.getLogger(__name__)

GENERIC_DEVICES = ("default", "sysdefault", "pulse", "pipewire")


class Performance(NamedTuple):
    """Something to replay."""

    source: Source
    settings: Settings
    memory: Memory | None
    title: str


def _listener(settings: Settings, name: str, memory: Memory | None, source: Source | None = None) -> "Listener":
    from forehear.listener import Listener  # only now, so that a wrong port or file is reported at once

    try:
        if source:
            return Listener.for_source(source, settings, stream=name, memory=memory)
        return Listener(settings, medium=settings.live.input, stream=name, memory=memory)
    except UnusableMemory as error:
        raise InputError(f"{settings.live.memory or name}: {error}") from None


def _find_inputs(service: Service, parts: Sequence[Settings]) -> tuple[list[Feed], list[tuple[Any, str, str]]]:
    """The feeds; and for each stream what it is attached to, a name, and its input in words."""
    feeds: dict[str, Any] = {}
    inputs: list[tuple[Any, str, str]] = []
    for part in parts:
        if part.live.input == "midi":
            from forehear.live.inputs.midi_feed import MidiFeed

            if "midi" not in feeds:
                feeds["midi"] = MidiFeed([part for part in parts if part.live.input == "midi"])
                service.closing.callback(feeds["midi"].close)
            inputs.append(feeds["midi"].route(part))
        elif part.live.input == "audio":
            from forehear.io.devices.microphone import find_device
            from forehear.live.inputs.audio_feed import AudioFeed

            device = find_device(part.audio.device)
            if part.audio.channel > device.channels:
                raise InputError(f"{device.name}: has no channel {part.audio.channel}; it has {device.channels}")
            feed = feeds.setdefault(f"audio {device.name}", AudioFeed(device))
            name = "microphone" if device.name in GENERIC_DEVICES else device.name
            inputs.append((feed, name, f"{device.name} at {device.rate} Hz"))
        else:
            inputs.append((None, "symbols", "symbols from other programs"))
    return list(feeds.values()), inputs


def listen(settings: Settings, *, quiet: bool = False) -> None:
    """Listen until Ctrl-C or SIGTERM."""
    parts = plan.parts(settings)
    with Service(settings, quiet=quiet) as service:
        feeds, inputs = _find_inputs(service, parts)
        service.add_outputs()
        streams = []
        for part, (socket, device, words) in zip(parts, inputs, strict=True):
            file = None
            if part.live.memory:
                from forehear.io.store.memory_file import MemoryFile

                file = MemoryFile(part.live.memory, part.predictor.budget)
                service.closing.callback(file.close)
            memory = file.start if file else None
            listener = warmed(partial(_listener, part, part.stream or plan.device_name(device), memory))
            stream = Stream(part, listener, part.live.input, words, service.sinks, paced=part.live.input == "audio")
            stream.first_memory, stream.memory_file = memory, file
            if socket:
                socket.attach(stream)
            streams.append(stream)
        service.run(service.perform(streams, feeds))


def performances(path: Path, settings: Settings, clock: bool = False) -> Iterator[Performance | InputError]:
    """What a file or folder holds, with an error in place of each take or file that cannot be read.

    A take has its own settings and memory; no memory is ever written.
    """
    from forehear.io import files, takes
    from forehear.io.store.memory_file import load_memory

    memory = None
    for found in files.expand([path]):
        if settings.live.memory and takes.is_take(found):
            log.warning("%s: not used, as a take starts from the memory it was played with", settings.live.memory)
        elif settings.live.memory:
            memory = memory or load_memory(settings.live.memory).latest(settings.predictor.budget)
        try:
            if takes.is_take(found):
                take = takes.read_take(found)
                yield Performance(take.source, take.settings(settings), take.memory, str(found))
                continue
            empty = True
            for source in files.read(found, clock=clock, mode=settings.mode):
                empty = False
                yield Performance(source, settings, memory, str(found))
            if empty:
                raise InputError(f"{found}: is empty")
        except InputError as error:
            yield error


def replay(
    settings: Settings,
    queue: Iterator[Performance | InputError],
    speed: float = 1.0,
    *,
    quiet: bool = False,
    showcase: bool = False,
) -> int:
    """Play each performance as a stream, one after the other. Those that cannot be played are logged and counted."""
    if settings.stream is not None:
        plan.checked_name(settings.stream)
    failures = 0

    def report(error: InputError, title: str = "") -> None:
        nonlocal failures
        failures += 1
        log.error("%s", error if title in str(error) else f"{title}: {error}")

    def prepare(service: Service) -> tuple[Stream, Player] | None:
        for coming in queue:
            if isinstance(coming, InputError):
                report(coming)
                continue
            source, own, memory, title = coming
            name = settings.stream or plan.file_name(source.name)
            try:
                listener = warmed(partial(_listener, own, name, memory, source))
                stream = Stream(
                    own, listener, source.medium, plan.legible(title), service.sinks, paced=True, speed=speed
                )
                stream.first_memory = memory
                return stream, Player(stream, source)
            except InputError as error:
                report(error, title)
        return None

    async def play(service: Service, ready: tuple[Stream, Player] | None) -> None:
        while ready:
            stream, player = ready
            await service.perform([stream], [player], "playing")
            if player.fault:
                report(player.fault, stream.source)
            if service.stopping.is_set():
                return
            if not stream.events and not player.fault:
                log.warning("%s: no %s could be heard in it", stream.source, stream.listener.mode)
            ready = await asyncio.to_thread(prepare, service)

    with Service(settings, quiet=quiet, showcase=showcase) as service:
        service.add_outputs()
        service.run(play(service, prepare(service)))
    return failures
