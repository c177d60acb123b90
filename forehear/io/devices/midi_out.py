"""The MIDI port that forehear sends from, and a note of what it has just sent."""

import math
from contextlib import suppress

from forehear.config.outputs import OWN_PORT
from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.devices.midi_ports import Connection, find_system, free
from forehear.io.devices.port_names import NamedPort, choose

ECHO_WITHIN = 1.0  # seconds; far longer than the way through a DAW and back

_sent: dict[bytes, float] = {}


def is_echo(data: bytes) -> bool:
    """Whether this process sent these very bytes a moment ago, so that they may have come back through MIDI thru."""
    return now() - _sent.get(data, -math.inf) < ECHO_WITHIN


class MidiOutput:
    """The port with `device` in its name, or else a virtual port. Unplugging raises no error, so call `poll`."""

    def __init__(self, device: str | None, api: str | None) -> None:
        self._named: NamedPort | None = None
        self._connection: Connection | None = None
        self._system = find_system(api, [device] if device else [], "out")
        try:
            if device:
                ports = self._system.ports()
                self._named = NamedPort(device, choose(ports, device, "MIDI output"), ports)
            self._open()
        except InputError as error:
            self.close()
            raise InputError(f"midi_out: {error}") from None

    @property
    def name(self) -> str:
        """The port's present name, which may change when it is plugged in again."""
        return self._named.port.name if self._named else OWN_PORT

    @property
    def is_open(self) -> bool:
        """Whether `send` may be called, as of the latest `poll`."""
        return self._connection is not None and not self._connection.client.is_deleted

    def poll(self) -> None:
        """Close a port that has gone, or open one that is back. It never does both, so that the caller sees each."""
        self._system.poll()
        ports = self._system.ports() if self._named else []
        there = self._named.follow(ports) if self._named else self._system.running
        if self._connection and not self._system.holds(self._connection, ports):
            self._shut()
        elif there and not self._connection:
            with suppress(InputError):
                self._open()

    def send(self, data: bytes) -> None:
        """Send one whole message, and note it for `is_echo`."""
        assert self._connection
        _sent[data] = now()
        self._connection.client.send_message(data)

    def close(self) -> None:
        """Let go of the port and of its MIDI system."""
        self._shut()
        self._system.close()

    def _open(self) -> None:
        self._connection = self._system.open(self._named.port) if self._named else self._system.offer(OWN_PORT)

    def _shut(self) -> None:
        if self._connection:
            free(self._connection.client)
            self._connection = None
