"""The inputs of PulseAudio or PipeWire, each with its own rate and channels.

PortAudio reaches these servers through an ALSA plug-in, which claims 32 channels or more and labels them as
loudspeakers. The server mixes the real channels to fit. Only a stream with the source's own labels gets them unmixed.
"""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint8, c_uint32, c_void_p
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehear.io.sound.hush import hushed

ANSWER_WAIT = 2.0  # seconds
STEP = 50_000  # microseconds that one turn of libpulse's loop may wait
# From pulse/def.h and pulse/sample.h
UNSET = 0xFFFFFFFF
FLOAT32LE = 5
CONTEXT_NOAUTOSPAWN, CONTEXT_READY = 1, 4
STREAM_READY = 2
STREAM_DONT_MOVE, STREAM_ADJUST_LATENCY = 0x200, 0x2000


class _SampleSpec(Structure):
    _fields_ = (("format", c_int), ("rate", c_uint32), ("channels", c_uint8))


class _PerChannel(Structure):
    """The layout of both `pa_channel_map` and `pa_cvolume`."""

    _fields_ = (("channels", c_uint8), ("values", c_uint32 * 32))


class _SourceInfo(Structure):
    """The start of `pa_source_info`."""

    _fields_ = (
        ("name", c_char_p),
        ("index", c_uint32),
        ("description", c_char_p),
        ("sample_spec", _SampleSpec),
        ("channel_map", _PerChannel),
        ("owner_module", c_uint32),
        ("volume", _PerChannel),
        ("mute", c_int),
        ("monitor_of_sink", c_uint32),
    )


class _BufferAttr(Structure):
    _fields_ = tuple((name, c_uint32) for name in ("maxlength", "tlength", "prebuf", "minreq", "fragsize"))


_SourceCallback = CFUNCTYPE(None, c_void_p, POINTER(_SourceInfo), c_int, c_void_p)


class Source(NamedTuple):
    """One input of the server, with its own rate in Hz."""

    name: bytes
    description: str
    rate: int
    positions: tuple[int, ...]  # what the server calls each channel
    monitor: bool  # it gives what an output plays


@cache
def _libpulse() -> Any:
    pulse = ctypes.CDLL("libpulse.so.0")
    handle = type("Handle", (c_void_p,), {})  # unlike `c_void_p` itself, a subclass is not returned as a plain int
    for name in ("mainloop_new", "mainloop_get_api", "context_new", "stream_new"):
        getattr(pulse, f"pa_{name}").restype = handle
    pulse.pa_context_get_source_info_list.restype = pulse.pa_context_get_source_info_by_name.restype = handle
    return pulse


class _Connection:
    """Raises `OSError` where there is no server, or it does not answer."""

    def __init__(self) -> None:
        self.pulse = pulse = _libpulse()
        self._loop = pulse.pa_mainloop_new()
        with hushed():
            self.context = pulse.pa_context_new(pulse.pa_mainloop_get_api(self._loop), b"forehear")
            pulse.pa_context_connect(self.context, None, CONTEXT_NOAUTOSPAWN, None)
        try:
            self.wait(lambda: pulse.pa_context_get_state(self.context) == CONTEXT_READY)
        except OSError:
            self.close()
            raise

    def step(self) -> None:
        pulse = self.pulse
        if pulse.pa_context_get_state(self.context) > CONTEXT_READY:
            raise OSError("the sound server is not running")
        pulse.pa_mainloop_prepare(self._loop, STEP)
        pulse.pa_mainloop_poll(self._loop)
        pulse.pa_mainloop_dispatch(self._loop)

    def wait(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + ANSWER_WAIT
        while not done():
            if time.monotonic() > deadline:
                raise OSError("the sound server does not answer")
            self.step()

    def sources(self, name: bytes | None = None) -> list[Source]:
        """All of them, or the one of this name if it is there."""
        found, ended = [], []

        def take(context: int, pointer: Any, last: int, _: int) -> None:
            if last:
                return ended.append(True)
            info = pointer.contents
            positions = tuple(info.channel_map.values[: info.channel_map.channels])
            description = (info.description or info.name).decode(errors="replace")
            found.append(
                Source(info.name, description, info.sample_spec.rate, positions, info.monitor_of_sink != UNSET)
            )

        callback = _SourceCallback(take)
        if name is None:
            operation = self.pulse.pa_context_get_source_info_list(self.context, callback, None)
        else:
            operation = self.pulse.pa_context_get_source_info_by_name(self.context, name, callback, None)
        if operation:
            self.pulse.pa_operation_unref(operation)
            self.wait(lambda: ended)
        return found

    def close(self) -> None:
        self.pulse.pa_context_disconnect(self.context)
        self.pulse.pa_context_unref(self.context)
        self.pulse.pa_mainloop_free(self._loop)


def sources(alsa_names: list[str]) -> tuple[list[Source], dict[str, Source]]:
    """The server's sources, and the one to which each of these ALSA devices leads. With no server, there are none."""
    try:
        with closing(_Connection()) as server:
            targets = {name: target for name in alsa_names if (target := _target(name))}
            behind = {name: source for name, target in targets.items() for source in server.sources(target)}
            return server.sources(), behind
    except OSError:
        return [], {}


def _target(alsa_name: str) -> bytes | None:
    """The source that ALSA's settings give to a device, if the device is one of the server's plug-ins."""
    alsa, top, device = ctypes.CDLL("libasound.so.2"), c_void_p(), c_void_p()

    def setting(key: bytes) -> bytes | None:
        node, text = c_void_p(), c_char_p()
        if alsa.snd_config_search(device, key, byref(node)) == 0:
            alsa.snd_config_get_string(node, byref(text))
        return text.value

    with hushed(), ExitStack() as undo:
        if alsa.snd_config_update_ref(byref(top)) < 0:
            return None
        undo.callback(alsa.snd_config_unref, top)
        if alsa.snd_config_search_definition(top, b"pcm", alsa_name.encode(), byref(device)) < 0:
            return None
        undo.callback(alsa.snd_config_delete, device)
        key = {b"pulse": b"device", b"pipewire": b"capture_node"}.get(setting(b"type") or b"")
        if key is None or (key == b"device" and setting(b"server")):  # that would be some other server
            return None
        named = setting(key)
    usual = os.environ.get("PULSE_SOURCE") or "@DEFAULT_SOURCE@"
    return os.fsencode(usual) if named in (None, b"", b"-1", b"default") else named


class Capture:
    """Calls `receiver`, on a thread of its own, with each block of `frames` and whether sound was lost before it.

    The stream ends when its source goes. Left to itself, the server would move it to another microphone.
    """

    def __init__(
        self, source: Source, rate: int, frames: int, receiver: Callable[[NDArray[np.float32], bool], None]
    ) -> None:
        self._receiver, self._shape = receiver, (frames, len(source.positions))
        self._size = 4 * frames * len(source.positions)  # of a block, in bytes
        self._ending = False
        with ExitStack() as undo:
            self._server = undo.enter_context(closing(_Connection()))
            pulse, count = self._server.pulse, len(source.positions)
            spec, layout = _SampleSpec(FLOAT32LE, rate, count), _PerChannel(count, source.positions)
            self._stream = stream = pulse.pa_stream_new(self._server.context, b"listen", byref(spec), byref(layout))
            if not stream:
                raise OSError("the sound server refuses its format")
            undo.callback(pulse.pa_stream_unref, stream)
            sizes = _BufferAttr(UNSET, UNSET, UNSET, UNSET, self._size)
            pulse.pa_stream_connect_record(stream, source.name, byref(sizes), STREAM_DONT_MOVE | STREAM_ADJUST_LATENCY)
            self._server.wait(lambda: pulse.pa_stream_get_state(stream) >= STREAM_READY)
            if pulse.pa_stream_get_state(stream) != STREAM_READY:
                raise OSError("the sound server refuses it")
            self._thread = threading.Thread(target=self._work, args=(undo.pop_all(),), daemon=True)
        self._thread.start()

    @property
    def active(self) -> bool:
        """False once the source or the server has gone."""
        return self._thread.is_alive()

    def _work(self, undo: ExitStack) -> None:
        pulse, stream, data, size = self._server.pulse, self._stream, c_void_p(), c_size_t()
        waiting, lost = bytearray(), False
        with undo, suppress(OSError):
            while not self._ending and pulse.pa_stream_get_state(stream) == STREAM_READY:
                self._server.step()
                while pulse.pa_stream_peek(stream, byref(data), byref(size)) == 0 and size.value:
                    if data:
                        waiting += ctypes.string_at(data, size.value)
                    else:
                        waiting, lost = bytearray(), True
                    pulse.pa_stream_drop(stream)
                while len(waiting) >= self._size:
                    self._receiver(np.frombuffer(waiting[: self._size], "<f4").reshape(self._shape), lost)
                    del waiting[: self._size]
                    lost = False

    def close(self) -> None:
        """Stop recording, and wait for the thread to end."""
        self._ending = True
        self._thread.join()
