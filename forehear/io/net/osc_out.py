"""Messages as OSC 1.0 packets, and the sockets that they leave by.

Only 32-bit integers, 32-bit floats and strings are sent, never in bundles: that much every receiver understands.
"""

import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from pythonosc.parsing.osc_types import write_float, write_int, write_string

from forehear.errors import InputError
from forehear.messages import KINDS, Message


def _always(kind: type[Message]) -> tuple[str, ...]:
    """The single values that every such message has. A list of any length would move the places after it."""
    plain = (field for field in fields(kind) if field.default is MISSING and field.type in (int, float, bool, str))
    return tuple(field.name for field in plain if field.name != "stream")


# The fields that have a fixed place in each kind's list. The rest follow as a name and then its values.
PLACES = {name: _always(kind) for name, kind in KINDS.items()} | {
    "event": (
        *("seq", "t", "t_known", "symbol", "surprise", "entropy", "level"),
        *("stm_surprise", "ltm_surprise", "chunk_start", "next_entropy", "next"),
    ),
    "labels": ("seq", "t", "t_known", "end", "accent", "accent_strength", "boundary", "boundary_strength"),
    "chunk": ("first_seq", "t", "t_known", "end", "last_seq", "mean_surprise", "label"),
    "note": ("pitch", "t", "t_known", "velocity"),
    "mark": ("what", "t", "t_known"),
    "status": ("state",),
}
_LEFT_OUT = ("v", "kind", "stream", "run", "sent", "epoch")  # a 32-bit float holds Unix time only to two minutes

Arguments = tuple[str, bytes]  # type tags, and the encoded values


def packets(record: Mapping[str, Any]) -> list[bytes]:
    """A packet for each value, and last the whole message as one list."""
    kind = record["kind"]
    # Percent-encoding keeps out all that OSC reserves, and no two names become one.
    root = f"/forehear/{quote(record['stream'], safe='')}"
    values = {name: _arguments(value) for name, value in _fields(record)}
    prefix = root if kind == "event" else f"{root}/{kind}"
    singles = [_packet(f"{prefix}/{name}", arguments) for name, arguments in values.items()]
    whole = [values.pop(name) for name in PLACES[kind]]
    for name, arguments in values.items():
        whole += [("s", _text(name)), arguments]
    return [*singles, _packet(f"{root}/{kind}", _joined(whole))]


def _fields(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from ((f"{name}/{quote(inner, safe='')}", one) for inner, one in value.items())
        elif name not in _LEFT_OUT and value is not None:
            yield name, value


def _arguments(value: Any) -> Arguments:
    if isinstance(value, float):
        return "f", write_float(value)
    if isinstance(value, int):
        return "i", write_int(value)
    if isinstance(value, str):
        return "s", _text(value)
    return _joined([_arguments(one) for one in value])


def _joined(parts: Sequence[Arguments]) -> Arguments:
    return "".join([tags for tags, _ in parts]), b"".join([values for _, values in parts])


def _packet(address: str, arguments: Arguments) -> bytes:
    return _text(address) + _text("," + arguments[0]) + arguments[1]


@lru_cache(maxsize=4096)
def _text(text: str) -> bytes:
    # A zero byte would end the string early, and what follows it would be read as further arguments.
    return write_string(text.replace("\0", " "))


class Receiver:
    """One program that is sent OSC over UDP. Sending never waits, whether or not it is there."""

    def __init__(self, host: str, port: int) -> None:
        self.name = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise InputError(f"osc.to: cannot find the host '{host}'") from None
        # `localhost` often gives ::1 first, where most music software does not listen.
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self.address: tuple[Any, ...] = address
        try:
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
        except OSError as error:
            raise InputError(f"osc.to: {self.name}: {error.strerror}") from None
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)

    def send(self, datagrams: Sequence[bytes]) -> None:
        """Send each packet. Raises `OSError` if the system will not take one."""
        for datagram in datagrams:
            self._socket.sendto(datagram, self.address)

    def close(self) -> None:
        """Let go of the socket."""
        self._socket.close()
