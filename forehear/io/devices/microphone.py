"""Audio input devices, through sounddevice and PortAudio, or on Linux straight from the sound server."""

import atexit
import ctypes
import re
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.devices import sound_server
from forehear.io.devices.clock import now
from forehear.io.devices.port_names import folded, not_one
from forehear.io.devices.sound_server import Source
from forehear.io.sound.hush import hushed

BLOCKS_A_SECOND = 100
QUEUED = 8  # blocks for which the callback may be kept waiting before samples are lost
ALSA, WASAPI = "ALSA", "Windows WASAPI"
SERVER, MONITORS = "sound server", "monitors"
_SOCKET = re.compile(r" \(hw:\d+,|(?<=\()\d+- ")  # what ALSA and Windows may change when it is plugged in again


class Device(NamedTuple):
    """An audio input, with its own rate in Hz and its number of channels."""

    name: str
    host: str  # the way to it: one of PortAudio's host APIs, `SERVER` or `MONITORS`
    rate: int
    channels: int
    number: int | None = None  # in PortAudio
    source: Source | None = None  # if it is the sound server's


class Block(NamedTuple):
    """About 10 ms of sound from a device. `overflow` says that samples were lost before it."""

    stamp: float  # when its last sample arrived, on `io.devices.clock.now`
    samples: NDArray[np.float32]  # frames by the channels that were asked for
    overflow: bool


def _sounddevice() -> Any:
    try:
        with hushed():
            import sounddevice
    except OSError:
        raise InputError("audio input needs PortAudio; on Debian or Ubuntu: sudo apt install libportaudio2") from None
    return sounddevice


def devices() -> list[Device]:
    """Every input, the system's default first."""
    sounddevice = _sounddevice()
    hosts = sounddevice.query_hostapis()
    # Windows lists each input under four host APIs. Only WASAPI gives its whole name, and its own rate and channels.
    wasapi = next((host for host in hosts if host["name"] == WASAPI and host["devices"]), None)
    default = wasapi["default_input_device"] if wasapi else sounddevice.default.device[0]
    found = [
        Device(facts["name"], host, round(facts["default_samplerate"]), facts["max_input_channels"], facts["index"])
        for facts in sorted(sounddevice.query_devices(), key=lambda facts: facts["index"] != default)
        if (host := hosts[facts["hostapi"]]["name"]) == WASAPI or not wasapi
        if facts["max_input_channels"]
    ]
    return _with_sound_server(found) if sys.platform == "linux" else found


def _is_plug_in(device: Device) -> bool:
    return device.host == ALSA and "(hw:" not in device.name


def _with_sound_server(found: list[Device]) -> list[Device]:
    """The server's sources stand in for the plug-ins that lead to them, and are listed by their own names too."""
    sources, behind = sound_server.sources([device.name for device in found if _is_plug_in(device)])

    def served(name: str, host: str, source: Source) -> Device:
        return Device(name, host, source.rate, len(source.positions), source=source)

    return [
        *(served(one.name, one.host, behind[one.name]) if one.name in behind else one for one in found),
        *(served(source.description, SERVER, source) for source in sources if not source.monitor),
        *(served(source.description, MONITORS, source) for source in sources if source.monitor),
    ]


def choose(found: Sequence[Device], part: str) -> Device:
    """The device that is called `part`, or else holds it, whatever the case. Of several ways to it, the first."""
    fits = [device for device in found if folded(part) == folded(device.name)][:1]
    fits = fits or [device for device in found if folded(part) in folded(device.name)]
    fits = [device for device in fits if device.host == fits[0].host]
    if len(fits) != 1:
        raise not_one(part, "audio input", [device.name for device in fits], [device.name for device in found])
    return fits[0]


def find_device(part: str | None) -> Device:
    """The input with `part` in its name, or with None the system's default."""
    found = devices()
    if part is not None:
        return choose(found, part)
    if not found:
        raise InputError("no audio input is connected; `forehear doctor` says what to do")
    return found[0]


def returned(device: Device, found: Sequence[Device]) -> Device | None:
    """The same input after it has been away, and not another that has become the default meanwhile."""
    if device.source:
        same = [one for one in found if one.source and one.source.name == device.source.name]
    else:
        same = [one for one in found if _SOCKET.sub("", one.name) == _SOCKET.sub("", device.name)]
    return max(same, key=lambda one: one.name == device.name, default=None)


def _port_audio_stream(device: Device, highest: int, receiver: Callable[[NDArray[np.float32], bool], None]) -> Any:
    sounddevice, frames = _sounddevice(), device.rate // BLOCKS_A_SECOND
    # Asked for fewer channels than it has, a device may mix them. A plug-in claims dozens, and most stand for two.
    channels = min(max(highest + 1, 2), device.channels) if _is_plug_in(device) else device.channels
    # Core Audio makes each burst as long as the latency that is asked for. WASAPI queues short ones, and so does ALSA,
    # given a period for each.
    queued = QUEUED if device.host in (ALSA, WASAPI) else 1
    if device.host == ALSA:
        ctypes.CDLL(sounddevice._libname).PaAlsa_SetNumPeriods(QUEUED + 1)
    if sys.platform == "win32":
        ctypes.windll.ole32.CoInitializeEx(None, 0)  # WASAPI needs this on whichever thread opens a stream
    try:
        with hushed():
            stream = sounddevice.InputStream(
                device=device.number,
                samplerate=device.rate,
                channels=channels,
                dtype="float32",
                blocksize=frames,
                latency=queued * frames / device.rate,
                callback=lambda samples, count, times, flags: receiver(samples, flags.input_overflow),
            )
            stream.start()
    except sounddevice.PortAudioError as error:
        raise OSError(str(error.args[0]).removeprefix("Error opening InputStream: ")) from None
    return stream


class Microphone:
    """An open device. `receiver` is called with each block of these `channels`, from 0, on another thread."""

    _in_port_audio: ClassVar[set["Microphone"]] = set()
    _lock = threading.Lock()

    def __init__(self, device: Device, channels: Sequence[int], receiver: Callable[[Block], None]) -> None:
        columns, frames = np.array(channels), device.rate // BLOCKS_A_SECOND

        def take(samples: NDArray[np.float32], overflow: bool) -> None:
            receiver(Block(now(), samples[:, columns], overflow))

        if max(channels) >= device.channels:
            raise InputError(f"{device.name}: has no channel {max(channels) + 1}; it has {device.channels}")
        try:
            if device.source:
                self._stream: Any = sound_server.Capture(device.source, device.rate, frames, take)
            else:
                self._stream = _port_audio_stream(device, max(channels), take)
                self._in_port_audio.add(self)
        except OSError as error:
            raise InputError(f"{device.name}: cannot be opened ({error}); another program may be using it") from None

    @property
    def finished(self) -> bool:
        """Whether the device has stopped giving sound, as when it is unplugged."""
        with suppress(_sounddevice().PortAudioError):
            return not self._stream.active
        return True

    @classmethod
    def again(cls, device: Device, channels: Sequence[int], receiver: Callable[[Block], None]) -> "Microphone":
        """Open a device that has been away, at the rate that it had. This may take a while."""
        sounddevice, found = _sounddevice(), None
        with cls._lock:
            if not (cls._in_port_audio or device.source):
                # PortAudio lists devices only when it starts, and to restart it ends every stream.
                with hushed(), suppress(sounddevice.PortAudioError):
                    if sounddevice._initialized:
                        sounddevice._terminate()
                    sounddevice._initialize()
            with suppress(sounddevice.PortAudioError):
                found = returned(device, devices())
            if found is None:
                raise InputError(f"{device.name}: is not connected")
            return cls(found._replace(rate=device.rate), channels, receiver)

    def close(self) -> None:
        """PortAudio can hang for good on a device whose server has died. Such a stream is left behind."""
        closer = threading.Thread(target=self._stream.close, daemon=True)
        with hushed():
            closer.start()
            closer.join(2)
        if closer.is_alive():
            atexit.unregister(_sounddevice()._exit_handler)
        else:
            self._in_port_audio.discard(self)
