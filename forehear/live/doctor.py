"""What this machine offers forehear, and the cure for what it lacks."""

import asyncio
import importlib.util
import platform
import socket
import sys
from collections.abc import Iterator
from typing import NamedTuple

import aiomqtt

from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io import microphone, midi_ports, mqtt
from forehear.live import loop

ANSWER_WAIT = 3.0  # seconds
MIDI_CURES = {
    "alsa": "load the ALSA sequencer with `sudo modprobe snd-seq`, and join the `audio` group",
    "jack": "start JACK",
}


class Finding(NamedTuple):
    topic: str
    well: bool
    text: str
    cure: str = ""


def examine(settings: Settings) -> Iterator[Finding]:
    yield Finding("Python", True, f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for topic, check in (("MIDI", _midi), ("audio", _audio), ("broker", _broker), ("kernels", _kernels)):
        try:
            yield from (Finding(topic, *found) for found in check(settings))
        except InputError as error:
            yield Finding(topic, False, str(error))
    scores = "music21 is installed" if importlib.util.find_spec("music21") else "optional: pip install music21"
    yield Finding("scores", True, scores)


Found = Iterator[tuple[bool, str, str]]


def _midi(settings: Settings) -> Found:
    apis = midi_ports.apis(settings.midi.api)
    ports: dict[str, list[str]] = {}
    for name, api in apis.items():
        system = midi_ports.MidiSystem(api)
        if system.running:
            ports[name] = system.names()
        system.close()
    if not ports:
        yield False, "no MIDI system is running", "; or ".join(MIDI_CURES.get(name, f"start {name}") for name in apis)
        return
    for name, found in ports.items():
        yield from ((True, f"{port} ({name})", "") for port in found)
    names = [port for found in ports.values() for port in found]
    if all(map(midi_ports.is_through, names)):
        yield False, "no instrument is connected", "plug one in, or send to the port of `listen --midi --virtual`"
    for part in filter(None, (settings.midi.device, settings.midi.clock_device)):
        midi_ports.choose(names, part, "MIDI input")


def _audio(settings: Settings) -> Found:
    devices = microphone.devices()
    if not devices:
        cure = "plug in a microphone"
        yield False, "no input is connected", cure + ", and allow it in Privacy & Security" * (sys.platform == "darwin")
        return
    chosen = microphone.find_device(settings.audio.device)
    for device in devices:
        yield True, f"{device.name}: {device.channels} ch, {device.rate} Hz{' (used)' * (device == chosen)}", ""


def _broker(settings: Settings) -> Found:
    address, named = settings.mqtt.address, settings.mqtt.url is not None
    faults = []

    async def connect() -> None:
        try:
            async with asyncio.timeout(ANSWER_WAIT), mqtt.connect(settings.mqtt, mqtt.tls_context(settings.mqtt)):
                pass
        except aiomqtt.MqttError as error:
            faults.append(mqtt.describe(error))
        except TimeoutError:
            faults.append("no MQTT broker answers")

    loop.run(connect())
    if not faults:
        yield True, f"{address} answers", ""
    elif not named and _is_free(address.host, address.port):
        yield True, f"none at {address}, so the built-in one will start there", ""
    else:
        login = "FOREHEAR_MQTT__USERNAME and FOREHEAR_MQTT__PASSWORD"
        yield False, f"{address}: {faults[0]}", f"check the broker, --mqtt, mqtt.ca_file, and {login}"


def _is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return False
    return True


def _kernels(settings: Settings) -> Found:
    from forehear.kernel_cache import FOLDER, SUFFIX, problem

    if cause := problem():
        yield False, f"{FOLDER}: {cause}, so each start compiles again", "set NUMBA_CACHE_DIR to a folder with room"
    elif (sizes := [path.stat().st_size for path in FOLDER.glob(f"*{SUFFIX}")]) and all(sizes):
        yield True, f"kept in {FOLDER}", ""
    elif sizes:
        yield False, f"some in {FOLDER} were emptied, and will be compiled again", "run each mode once before a show"
    else:
        yield True, "none compiled yet: run each mode once before a show, as the first start takes up to 40 s", ""
