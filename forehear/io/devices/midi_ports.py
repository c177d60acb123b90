"""Finding and opening MIDI ports through python-rtmidi."""

import gc
import secrets
import sys
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.devices.midi_links import AlsaLinks, JackLinks
from forehear.io.devices.port_names import Port, fitting, read_ports
from forehear.io.sound.hush import hushed
from forehear.music.midi import ACTIVE_SENSING

CLIENT = "forehear"  # every client of ours has a name that starts so, and no input opens a port of theirs
HAS_VIRTUAL = sys.platform != "win32"
MISSED_BEATS = 12  # polls without an echo after which a JACK server counts as gone
TRIES = 8  # at listing or opening ports while others come and go
NO_WHEELS_FROM = (3, 13)
GETTING_UV = {"win32": "winget install astral-sh.uv", "darwin": "brew install uv"}

Direction = Literal["in", "out"]
Receiver = Callable[[float, bytes], None]

_jack_clients: list[Any] = []
_jack_links: list[JackLinks] = []
_abandoned: list[Any] = []


def _rtmidi() -> Any:
    try:
        import rtmidi
    except ModuleNotFoundError:
        raise InputError(f"MIDI ports need python-rtmidi{_how_to_install()}") from None
    except ImportError as error:
        raise InputError(f"python-rtmidi cannot load ({error}); on Debian or Ubuntu install libasound2") from None
    return rtmidi


def _how_to_install() -> str:
    if sys.version_info < NO_WHEELS_FROM:
        return ": pip install python-rtmidi"
    return (
        f", which has no build for Python {sys.version_info[0]}.{sys.version_info[1]}. uv brings Python 3.12: "
        f"type `{GETTING_UV.get(sys.platform, 'pipx install uv')}`, "
        "then in forehear's folder `uv run --python 3.12 forehear listen`"
    )


def apis(wanted: str | None = None) -> dict[str, int]:
    """The MIDI systems in this build by name, or only the one that is wanted."""
    rtmidi = _rtmidi()
    names = {"core": "coremidi"}
    found = {names.get(name := rtmidi.get_api_name(api), name): api for api in rtmidi.get_compiled_api()}
    if wanted is None:
        return found
    if wanted.lower() not in found:
        raise InputError(f"midi.api: no MIDI system '{wanted}' here; there is {' and '.join(found)}")
    return {wanted.lower(): found[wanted.lower()]}


def client(direction: Direction, api: int, name: str = CLIENT) -> Any | None:
    """An `rtmidi.MidiIn` or `MidiOut`, or None if that system is not running. End it with `free`."""
    rtmidi = _rtmidi()
    with hushed():
        try:
            made = (rtmidi.MidiIn if direction == "in" else rtmidi.MidiOut)(api, name=name)
        except rtmidi.RtMidiError:
            return None
    if api == rtmidi.API_UNIX_JACK:
        _jack_clients.append(made)
    return made


def free(port: Any) -> None:
    """Close and delete a `client`, even one whose device has gone. It is safe to call twice."""
    if port in _jack_clients:
        _jack_clients.remove(port)
    if port.is_deleted or port in _abandoned:
        return
    if hasattr(port, "cancel_callback") and port.is_port_open():
        # Closing waits for rtmidi's thread and keeps the GIL, so a callback that has begun must finish first.
        # It reads the function from a tuple that cancelling would free under it, so that is held meanwhile.
        held = gc.get_referents(port)
        port.cancel_callback()
        time.sleep(0.005)
        del held
    with hushed():
        try:
            port.close_port()
        except _rtmidi().RtMidiError:
            # Windows cannot close an unplugged input, and to delete it frees its buffers twice (thestk/rtmidi#376).
            _abandoned.append(port)
        else:
            port.delete()


def _name_at(scanner: Any, number: int) -> str | None:
    """None if the port has gone since it was counted. RtMidi gives UTF-8 everywhere, whatever its wrapper assumes."""
    try:
        return scanner.get_port_name(number, encoding="utf-8")
    except _rtmidi().RtMidiError:
        return None


def listing(scanner: Any, before: Mapping[int, str | None] | None = None) -> dict[int, str]:
    """The names of a client's ports by number. Any port that comes or goes meanwhile shifts them, so two must agree."""
    for _ in range(TRIES):
        names = {number: _name_at(scanner, number) for number in range(scanner.get_port_count())}
        if names == before:
            break
        before = names
    return {number: name for number, name in names.items() if name}


def virtual_name(api: str, name: str) -> str:
    """What other programs call the input that we offer. RtMidi hands CoreMIDI a name as ASCII."""
    if api == "coremidi":
        name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() or "in"
    return f"{CLIENT}:{name}"


class Connection(NamedTuple):
    """One of our clients, joined to another's port or offering one of its own."""

    client: Any
    port: Port | None = None
    ends: tuple[str, str] | None = None  # the source and the destination, where the system can be asked about them


class MidiSystem:
    """The ports of ALSA, JACK, CoreMIDI or Windows. Unplugging is silent in all of them, so call `poll` and `holds`."""

    def __init__(self, name: str, direction: Direction = "in") -> None:
        self.name, self._api, self._direction = name, apis(name)[name], direction
        self._scanner: Any = None
        self._pulse: list[Any] = []  # a JACK output, and an input that hears it
        self._links: AlsaLinks | JackLinks | None = None
        self._listed: dict[int, str] = {}
        self._ports: list[Port] = []
        self._missed = 0
        self._start()

    def _start(self) -> None:
        self._scanner, self._missed = client(self._direction, self._api, f"{CLIENT}-scan"), 0
        if not self.running:
            return
        try:
            with hushed():
                if self.name == "alsa":
                    self._links = AlsaLinks(_rtmidi()._rtmidi.__file__)
                elif self.name == "jack":
                    self._links = JackLinks(_rtmidi()._rtmidi.__file__, f"{CLIENT}-links")
                    _jack_links.append(self._links)
                    self._start_pulse()
        except (OSError, InputError):
            self.close()

    def _start_pulse(self) -> None:
        """A dead JACK server still lists its ports. Only a message sent round through it shows that it lives."""
        name = f"{CLIENT}-pulse-{secrets.token_hex(3)}"
        self._pulse = [self._client("out", name)]
        self._pulse[0].open_virtual_port("out")
        self._pulse.append(self._join("in", f"{CLIENT}-echo", lambda port: port.name == f"{name}:out")[0])
        self._pulse[1].ignore_types(active_sense=False)

    @property
    def running(self) -> bool:
        """Whether the system answered, as of the latest `poll`."""
        return self._scanner is not None and not self._scanner.is_deleted

    @property
    def knows_connections(self) -> bool:
        """Whether `holds` notices a port that left and came back unseen."""
        return self._links is not None

    def ports(self) -> list[Port]:
        """Scan for the ports of other programs and devices."""
        if not self.running:
            return []
        if (listed := listing(self._scanner, self._listed)) != self._listed:
            self._listed = listed
            self._ports = [port for port in read_ports(self.name, listed) if not port.name.startswith(CLIENT)]
        return self._ports

    def poll(self) -> bool:
        """Whether the system still runs. Once it does not, every client of it has been freed."""
        if self._scanner is None:
            self._start()
        elif self._scanner.is_deleted:  # by another `MidiSystem`, which noticed first
            self.close()
        elif self._pulse and not self._echoes():
            # libjack frees a dead server's clients when a new one opens, and to close them after that is a crash.
            for port in list(_jack_clients):
                free(port)
            with hushed():
                while _jack_links:
                    _jack_links.pop().close()
            self.close()
        return self.running

    def _echoes(self) -> bool:
        self._missed += 1
        while self._pulse[1].get_message():
            self._missed = 0
        self._pulse[0].send_message([ACTIVE_SENSING])  # it means nothing to anyone else
        return self._missed < MISSED_BEATS

    def holds(self, connection: Connection, ports: Sequence[Port]) -> bool:
        """Whether messages still pass, given the latest scan."""
        if connection.client.is_deleted or not self.running:
            return False
        if self._links and connection.ends:
            with hushed():
                return self._links.joined(*connection.ends)
        return connection.port is None or connection.port in ports

    def open(self, port: Port, receiver: Receiver | None = None) -> Connection:
        """`receiver` gets each message of an input and its time, on another thread."""
        name = f"{CLIENT}-{self._direction}-{secrets.token_hex(3)}"
        try:
            made, port = self._join(self._direction, name, port.__eq__, receiver)
        except OSError:
            raise InputError(f"{port.name}: this MIDI port cannot be opened; another program may be using it") from None
        if not self._links:
            return Connection(made, port)
        ours, theirs = self._links.addresses(name, self._direction, port.listed)
        return Connection(made, port, (theirs, ours) if self._direction == "in" else (ours, theirs))

    def _join(
        self, direction: Direction, name: str, wanted: Callable[[Port], bool], receiver: Receiver | None = None
    ) -> tuple[Any, Port]:
        """A port is opened by its number, which is another port's as soon as an earlier one comes or goes."""
        for _ in range(TRIES):
            made = self._client(direction, name, receiver)
            port = next(filter(wanted, read_ports(self.name, listing(made))), None)
            with hushed(), suppress(_rtmidi().RtMidiError):
                if port and _name_at(made.open_port(port.number, direction), port.number) == port.listed:
                    return made, port
            in_place = port and _name_at(made, port.number) == port.listed
            free(made)
            if in_place and not self._links:  # it is busy, as a port on Windows is when another program has it
                break
        raise OSError("the port cannot be opened")

    def offer(self, name: str, receiver: Receiver | None = None) -> Connection:
        """A virtual port. An output has this name, and an input its `virtual_name`."""
        if not HAS_VIRTUAL:
            raise InputError("Windows has no virtual MIDI ports; make one in loopMIDI, and give its name as the device")
        made = self._client(self._direction, CLIENT if self._direction == "in" else name, receiver)
        if self._direction == "in" and self.name == "coremidi":  # which shows no client's name
            name = virtual_name(self.name, name)
        try:
            with hushed():
                made.open_virtual_port(name)
        except _rtmidi().RtMidiError:
            free(made)
            raise InputError(f"{name}: a virtual MIDI port of this name cannot be made") from None
        return Connection(made)

    def _client(self, direction: Direction, name: str, receiver: Receiver | None = None) -> Any:
        if (made := client(direction, self._api, name)) is None:
            raise InputError(f"the MIDI system ({self.name}) has stopped")
        if receiver:
            made.ignore_types(timing=False)
            made.set_callback(lambda event, _: receiver(now(), bytes(event[0])))
        return made

    def close(self) -> None:
        """Free the system's own clients. Connections that it opened are freed by their owners."""
        for port in filter(None, (self._scanner, *self._pulse)):
            free(port)
        if self._links:
            with hushed():
                self._links.close()
        _jack_links[:] = [links for links in _jack_links if links is not self._links]
        self._scanner, self._pulse, self._links = None, [], None


def find_system(api: str | None, parts: Sequence[str], direction: Direction = "in") -> MidiSystem:
    """The first MIDI system with ports for all of `parts`; failing that, the first with an instrument to hear."""
    systems = [system for name in apis(api) if (system := MidiSystem(name, direction)).running]
    if not systems:
        tried = " and ".join(apis(api))
        raise InputError(f"no MIDI system is running (tried {tried}); `forehear doctor` says what to do")

    def merit(system: MidiSystem) -> tuple[int, bool]:
        ports = [port for port in system.ports() if not port.through]
        return sum(bool(fitting(ports, part)) for part in parts), direction == "in" and bool(ports)

    best = max(systems, key=merit)
    for system in systems:
        if system is not best:
            system.close()
    return best
