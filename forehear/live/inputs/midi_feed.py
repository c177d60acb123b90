"""MIDI ports to streams, through unplugging and plugging in again."""

import asyncio
import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

from forehear.config.outputs import OWN_PORT
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.devices import midi_ports
from forehear.io.devices.clock import now
from forehear.io.devices.midi_out import is_echo
from forehear.io.devices.midi_ports import Connection
from forehear.io.devices.port_names import NamedPort, Port, choose, fitting
from forehear.live.inputs.controls import Pedals
from forehear.live.inputs.feeds import Feed, Inbox
from forehear.live.stream import Stream
from forehear.music.midi import CHANNEL, CONTROLLER, KIND, NOTE_OFF, NOTE_ON, SOSTENUTO, SUSTAIN, SYSEX, TRANSPORT
from forehear.signals import Midi

log = logging.getLogger(__name__)


POLL = 0.2  # seconds
SLEPT = 3.0  # seconds between polls after which ports may have gone and come back unseen
CLOCK_HOLD = 1.0  # seconds for which the port that sent clock last shuts out the clock of others
CAPACITY = 1 << 14
HOLD_PEDALS = (SUSTAIN, SOSTENUTO)
BUTTONS = frozenset(bytes([NOTE_ON, note, 127]) for note in range(91, 102))  # Mackie Control's transport and arrows


class Playing:
    """Which ports have a part in what is sounding, so that the others may leave without a gap."""

    def __init__(self) -> None:
        self._down: set[tuple[str, int, int]] = set()  # keys and pedals: the port, the status byte and the number
        self._last: str | None = None

    def hear(self, port: str, data: bytes) -> None:
        """Follow the keys and pedals of a message from this port."""
        if len(data) != 3:
            return
        kind = data[0] & KIND
        if kind == NOTE_ON and data[2]:
            self._last = port
            self._down.add((port, data[0], data[1]))
        elif kind in (NOTE_ON, NOTE_OFF):
            self._down.discard((port, data[0] | NOTE_ON, data[1]))
        elif kind == CONTROLLER and data[1] in HOLD_PEDALS:
            (self._down.add if data[2] >= 64 else self._down.discard)((port, data[0], data[1]))

    def involves(self, ports: Collection[str]) -> bool:
        """Whether any of these ports played the latest note, or holds a key or a pedal."""
        return self._last in ports or any(port in ports for port, _, _ in self._down)


@dataclass(eq=False)
class Route:
    """The ports that one stream hears. With neither a `device` nor a `virtual` port of its own, it hears them all."""

    device: NamedPort | None
    clock: NamedPort | None
    virtual: str | None
    everything: bool
    ports: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)  # a device's later ports, until they play more than `BUTTONS`
    clocked: tuple[str, float] = ("", -math.inf)  # where clock last came from, and when
    playing: Playing = field(default_factory=Playing)
    stream: Stream = field(init=False)
    pedals: Pedals = field(init=False)

    def attach(self, stream: Stream) -> None:
        """Say which stream the ports' messages go to."""
        self.stream, self.pedals = stream, Pedals(stream.settings.control.pedals, stream.styles)

    @property
    def needed(self) -> list[str]:
        """The ports without which the stream waits."""
        names = [named.port.name for named in (self.device, self.clock) if named]
        return [*names, self.virtual] if self.virtual else names

    def hear(self, port: str, stamp: float, data: bytes) -> None:
        """Pass a message that came at `stamp` to the stream, as music or as a control, or leave it out."""
        stream, clock = self.stream, self.clock and self.clock.port.name
        if data[0] in TRANSPORT:
            if clock not in (None, port) or (self.clocked[0] != port and stamp - self.clocked[1] < CLOCK_HOLD):
                return
            self.clocked = (port, stamp)
        elif port == clock and self.clock is not self.device:
            return
        elif (requests := self.pedals.take(data)) is not None:
            for request in requests:
                stream.control(request, stream.time(stamp))
            return
        elif data[0] < SYSEX and (data[0] & CHANNEL) + 1 not in stream.settings.midi.channels:
            if stream.settings.midi.channels_chosen:
                return
        elif port in self.doubtful and data[0] & KIND == NOTE_ON and data[-1]:
            if data in BUTTONS:
                return
            self.doubtful.remove(port)
        if stream.fresh(stamp):
            self.playing.hear(port, data)
            stream.feed(Midi(stream.time(stamp), data))

    def lose(self, ports: Collection[str]) -> None:
        """These ports have gone. It is a gap for the stream only if it needed one, or one was playing."""
        lost = self.ports.intersection(ports)
        self.ports -= lost
        self.doubtful -= lost
        if self.playing.involves(lost) or not lost.isdisjoint(self.needed):
            self.gap()

    def gap(self) -> None:
        """Tell the stream that input was lost, so that it lets go of every key."""
        self.playing = Playing()
        self.stream.gap()


class MidiFeed(Feed):
    """Streams share a port, because Windows lets it be opened only once."""

    def __init__(self, parts: Sequence[Settings]) -> None:
        wanted = [name for part in parts for name in (part.midi.device, part.midi.clock_device) if name]
        self._system = midi_ports.find_system(parts[0].midi.api, wanted)
        self._out = parts[0].midi_out
        self._routes: list[Route] = []
        self._named: list[NamedPort] = []
        self._open: dict[str, Connection] = {}
        self._inbox: Inbox[tuple[str, float, bytes]] | None = None

    def route(self, settings: Settings) -> tuple[Route, str, str]:
        """Choose a stream's ports. Also gives a name for the stream, and the input in words."""
        midi, ports = settings.midi, self._system.ports()
        device, clock = (self._choose(part, ports) if part else None for part in (midi.device, midi.clock_device))
        everything = not (device or midi.virtual)
        instruments = [port for port in self._instruments(ports) if not clock or port != clock.port]
        found = [device.port] if device else instruments if everything else []
        offered = midi.virtual or (not found and midi_ports.HAS_VIRTUAL)
        virtual = midi_ports.virtual_name(self._system.name, settings.stream or "in") if offered else None
        route = Route(device, clock, virtual, everything)
        self._routes.append(route)
        makers = {port.model.partition(":")[0] for port in found}
        words = [*(port.name for port in found), *([f"the virtual port {virtual}"] if offered else [])]
        if everything and not found:
            words.append("any MIDI input that is plugged in")
        return route, makers.pop() if len(makers) == 1 else "midi", " and ".join(words)

    def _choose(self, part: str, ports: Sequence[Port]) -> NamedPort:
        others = self._others(ports)
        # An interface may have one name for its input and its output.
        port = choose(others if fitting(others, part) else ports, part, "MIDI input")
        if not any(named.port == port for named in self._named):
            self._named.append(NamedPort(part, port, ports))
        return next(named for named in self._named if named.port == port)

    def _others(self, ports: Sequence[Port]) -> list[Port]:
        """Without those that may carry what forehear itself sends."""
        own = fitting(ports, self._out.device) if self._out.device and self._out.wanted else []
        return [port for port in ports if port not in own and OWN_PORT not in port.name]

    def _instruments(self, ports: Sequence[Port]) -> list[Port]:
        return [port for port in self._others(ports) if port.instrument]

    def open(self) -> None:
        self._inbox = Inbox(self._deliver, CAPACITY, self._overflow)
        self._connect(first=True)

    async def run(self) -> None:
        while True:
            before = now()
            await asyncio.sleep(POLL if self._system.running else 1)
            if self._system.poll() and now() - before > SLEPT and not self._system.knows_connections:
                self._shut([name for name, connection in self._open.items() if connection.port])
            self._connect()

    def _connect(self, first: bool = False) -> None:
        ports = self._system.ports()
        self._shut([name for name, connection in self._open.items() if not self._system.holds(connection, ports)])
        for named in self._named:
            if named.port.name not in self._open or named.port in ports:
                named.follow(ports, taken={other.port.name for other in self._named})
        listed = {port.name: port for port in ports}
        for route in self._routes:
            needed, fault = route.needed, None
            for name in [*needed, *(port.name for port in self._instruments(ports) if route.everything)]:
                if name not in route.ports and (name in listed or (name == route.virtual and self._system.running)):
                    try:
                        self._attach(route, name, listed.get(name), announce=not first and name not in needed)
                    except InputError as error:
                        if first and name in needed:
                            raise
                        fault = str(error)
            if missing := [name for name in needed if name not in route.ports]:
                route.stream.input_state(f"{missing[0]} is gone; waiting for it to return")
            else:
                route.stream.input_state(None if route.ports else fault or "no MIDI input; waiting for one")

    def _attach(self, route: Route, name: str, port: Port | None, announce: bool) -> None:
        if name not in self._open:
            receiver = partial(self._receive, name)
            system = self._system
            self._open[name] = system.open(port, receiver) if port else system.offer(name.partition(":")[2], receiver)
        route.ports.add(name)
        if port and not port.first and name not in route.needed:
            route.doubtful.add(name)
        if announce:
            log.info("%s: now listening to %s", route.stream.name, name)

    def _shut(self, names: Sequence[str]) -> None:
        if not names:
            return
        for name in names:
            midi_ports.free(self._open.pop(name).client)
        if self._inbox:
            self._inbox.drain()
        for route in self._routes:
            route.lose(names)

    def _receive(self, port: str, stamp: float, data: bytes) -> None:
        if self._inbox and data and not is_echo(data):
            self._inbox.put((port, stamp, data))

    def _deliver(self, item: tuple[str, float, bytes]) -> None:
        for route in self._routes:
            if item[0] in route.ports and route.stream.open:
                route.hear(*item)

    def _overflow(self, count: int) -> None:
        for route in self._routes:
            route.stream.lost += count
            route.gap()

    def close(self) -> None:
        while self._open:
            midi_ports.free(self._open.popitem()[1].client)
        self._system.close()
        if self._inbox:
            self._inbox.drain()
