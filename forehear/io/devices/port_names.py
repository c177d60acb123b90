"""What the names of MIDI ports say, and which port a user means. One keyboard is listed like this:

alsa      Keystation 49 MK3:Keystation 49 MK3 MIDI 1 24:0     Keystation 49 MK3:Keystation 49 MK3 MIDI 2 24:1
coremidi  Keystation 49 MK3 (USB MIDI)                        Keystation 49 MK3 (Transport)
winmm     Keystation 49 MK3 0                                 MIDIIN2 (Keystation 49 MK3) 1
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from forehear.errors import InputError

_CONTROL_WORDS = "daw|transport|mcu|hui|mackie|incontrol"
_CONTROL = re.compile(rf"\b({_CONTROL_WORDS})\b", re.IGNORECASE)
# Windows and ALSA often give a later port only a number. On these keyboards, no later port carries playing.
_KEYBOARDS = re.compile("keystation|keylab|minilab|launchkey|oxygen pro", re.IGNORECASE)
_ROLE = re.compile(
    rf"(\W+((midi|port|bus|in|out) ?(\d+|[a-h])?|usb|din|thru|alv|editor|capture|{_CONTROL_WORDS})\b)+\W*$",
    re.IGNORECASE,
)
_LATER = re.compile(r"MIDI(?:IN|OUT)\d+ \((.*?)\)?")  # Windows cuts a name at 31 characters, bracket and all
_SOCKET = re.compile(r"(^|(?<=\())\d+- ")  # Windows counts the USB sockets in which it has met a model
_JACK_BRIDGES = ("system", "a2j", "Midi-Bridge")  # clients that hold the ports of every device


@dataclass(frozen=True)
class Port:
    """It equals itself in every scan for as long as it stays plugged in."""

    name: str
    twins: int  # how many are listed by this name. When that changes, nothing tells which is which
    number: int = field(compare=False)  # its place in this scan
    listed: str = field(compare=False)  # as RtMidi gives it
    model: str = field(compare=False)  # the name without what may change when it is plugged in again
    device: str = field(compare=False)  # shared by the ports of one device
    first: bool = field(default=True, compare=False)  # of its device
    control: bool = field(default=False, compare=False)  # its notes are a keyboard's buttons for a DAW

    @property
    def through(self) -> bool:
        """ALSA's loopback port is always there, and is no instrument."""
        return "midi through" in self.name.casefold().replace("-", " ")

    @property
    def instrument(self) -> bool:
        """Whether it is heard when the user names no device."""
        return not (self.through or self.control)


def read_ports(api: str, listing: Mapping[int, str]) -> list[Port]:
    """The ports of a MIDI system, from their numbers and names in RtMidi."""
    # On Windows, RtMidi ends a name with its number, which changes whenever an earlier port leaves.
    names = {n: name.removesuffix(f" {n}") if api == "winmm" else name for n, name in listing.items()}
    twins, seen = Counter(names.values()), Counter[str]()
    ports = []
    for number, name in names.items():
        seen[name] += 1
        twin = f" #{seen[name]}" if seen[name] > 1 else ""
        device = _device(api, name, names.values()) + twin
        ports.append(Port(name + twin, twins[name], number, listing[number], _model(api, name), device))
    return [_placed(port, [other for other in ports if other.device == port.device]) for port in ports]


def _model(api: str, name: str) -> str:
    if api == "winmm":
        return _SOCKET.sub("", name)
    return re.sub(r" \d+:\d+$| \[\d+\]", "", name)  # ALSA's address, as RtMidi and JACK's a2j give it


def _device(api: str, name: str, names: Collection[str]) -> str:
    if api == "alsa":
        return name.rpartition(" ")[2].partition(":")[0]
    if api == "jack" and (not name.startswith(_JACK_BRIDGES) or name.count(":") > 1):
        return name.rpartition(":")[0]
    if later := _LATER.fullmatch(name):
        name = min((other for other in names if other.startswith(later[1])), key=len, default=later[1])
    return _ROLE.sub("", name)


def _placed(port: Port, siblings: Sequence[Port]) -> Port:
    keys = next((other for other in siblings if not _CONTROL.search(other.name)), None)
    # A port with no keys beside it, or a bus of the Mac's IAC driver, was named by the user: "From DAW" is music.
    beside_keys = keys not in (None, port) and not port.name.startswith("IAC")
    control = beside_keys and bool(_CONTROL.search(port.name) or _KEYBOARDS.search(port.name))
    return replace(port, first=port == (keys or siblings[0]), control=control)


def folded(name: str) -> str:
    """For comparing names. macOS may give an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()


def not_one(part: str, what: str, fits: Sequence[str], names: Sequence[str]) -> InputError:
    """The error for a name that fits several ports or devices, or none."""
    if fits:
        return InputError(f"'{part}' fits more than one {what}: {', '.join(map(repr, fits))}")
    there = f"there is {', '.join(map(repr, names))}" if names else "none is connected"
    return InputError(f"no {what} has '{part}' in its name; {there}")


def fitting(ports: Sequence[Port], part: str) -> list[Port]:
    """The ports that are called `part`, or else hold it, whatever the case. Of a device's ports, the first will do."""
    text = folded(part)
    fits = (
        [port for port in ports if text == folded(port.name)]
        or [port for port in ports if text in (folded(port.listed), folded(port.model))]
        or [port for port in ports if text in folded(port.name)]
        or [port for port in ports if text in folded(port.listed)]
    )
    fits = [port for port in fits if not port.control] or fits
    led = {port.device for port in fits if port.first}
    return [port for port in fits if port.first or port.device not in led]


def choose(ports: Sequence[Port], part: str, what: str) -> Port:
    """The one port that `part` fits. Otherwise an `InputError` lists the ports, calling each a `what`."""
    if len(fits := fitting(ports, part)) != 1:
        raise not_one(part, what, [port.name for port in fits], [port.name for port in ports])
    return fits[0]


class NamedPort:
    """The port that a user named, followed through unplugging, after which it may have another name."""

    def __init__(self, part: str, port: Port, ports: Sequence[Port]) -> None:
        self.part, self.port = part, port
        self._beside: set[str] = set()  # the names that have been listed beside it, and still are
        self._other_models: set[str] = set()
        self.follow(ports)

    def follow(self, ports: Sequence[Port], taken: Collection[str] = ()) -> bool:
        """Whether it is among `ports`. A port that was there beside it, or whose name is `taken`, is another."""
        self._beside &= {port.name for port in ports}
        new = [port for port in ports if port.name not in self._beside and port.name not in taken]
        found = (
            [port for port in ports if port.name == self.port.name]
            or [port for port in new if (port.model, port.first) == (self.port.model, self.port.first)][:1]
            or fitting([port for port in new if port.model not in self._other_models], self.part)
        )
        if len(found) != 1:
            return False
        self.port = found[0]
        others = [port for port in ports if port != self.port]
        self._beside, self._other_models = {port.name for port in others}, {port.model for port in others}
        return True
