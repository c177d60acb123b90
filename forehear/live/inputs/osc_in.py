"""Controls and symbols by OSC."""

import asyncio
import socket
from collections.abc import Mapping
from urllib.parse import unquote

from pythonosc.osc_packet import OscPacket

from forehear.config.live import ControlSettings
from forehear.errors import InputError
from forehear.live.inputs.controls import LONGEST_PAYLOAD
from forehear.live.stream import Stream


class OscIn:
    """Takes `/forehear/STREAM/control` and `/forehear/STREAM/symbol`. Without `/STREAM`, it is for every stream."""

    def __init__(self, settings: ControlSettings, streams: Mapping[str, Stream]) -> None:
        self._streams = streams
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.bind((settings.osc_host, settings.osc_port))
        except OSError as error:
            self._socket.close()
            where = f"{settings.osc_host}:{settings.osc_port}"
            raise InputError(f"{where}: cannot listen for OSC there: {error.strerror}") from None
        self._socket.setblocking(False)

    async def run(self) -> None:
        """Take packets until cancelled."""
        while True:
            self._take(await asyncio.get_running_loop().sock_recv(self._socket, 1 << 16))
            await asyncio.sleep(0)  # a flood must leave room for the music

    def _take(self, datagram: bytes) -> None:
        try:
            messages = OscPacket(datagram).messages if len(datagram) <= LONGEST_PAYLOAD else []
        except Exception:  # python-osc raises many kinds for a malformed packet
            messages = []
        if not messages:
            self._ignore("not an OSC message")
        for message in (timed.message for timed in messages):
            place, _, kind = message.address.rpartition("/")
            streams = [
                stream
                for name, stream in self._streams.items()
                if (place == "/forehear" or f"/forehear/{name}" in (place, unquote(place)))
                and kind in ("control", "symbol")
            ]
            for stream in streams:
                if kind == "control" or place != "/forehear" or stream.medium == "symbols":
                    stream.tell(kind, message.params)
            if not streams:
                self._ignore("an OSC address is /forehear/STREAM/control or /forehear/STREAM/symbol")

    def _ignore(self, why: str) -> None:
        for stream in self._streams.values():
            stream.ignore(why)

    def close(self) -> None:
        """Let go of the port."""
        self._socket.close()
