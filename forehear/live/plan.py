"""From settings to the streams of a performance."""

import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from forehear.config.live import StreamSettings
from forehear.config.settings import Settings
from forehear.errors import InputError

MOST_STREAMS = 64
LONGEST_NAME = 100


def _unfit(character: str) -> bool:
    """MQTT gives the first three a meaning, and brokers hang up on the rest (MQTT 3.1.1, 1.5.3 and 4.7)."""
    return character in "/+#" or unicodedata.category(character) in ("Cc", "Cs", "Cn")


def checked_name(name: str) -> str:
    """A stream's name, or an `InputError` if it cannot be part of an MQTT topic."""
    if not 0 < len(name) <= LONGEST_NAME or any(map(_unfit, name)):
        rule = f"1 to {LONGEST_NAME} characters, without / + # or control characters"
        raise InputError(f"{name[:LONGEST_NAME]!r} cannot name a stream, which is part of an MQTT topic: {rule}")
    return name


def file_name(stem: str) -> str:
    """A name for the stream of a file, with `_` for what a topic cannot hold."""
    return "".join("_" if _unfit(character) else character for character in stem[:LONGEST_NAME]) or "stream"


def legible(path: str) -> str:
    """A file's name may hold bytes that are no text, which msgpack would refuse."""
    return path.encode(errors="replace").decode()


def device_name(device: str) -> str:
    """One word, which is easy to type in a topic or an OSC address."""
    return re.sub(r"\W+", "-", device.partition(":")[0]).strip("-")[:LONGEST_NAME] or "stream"


class Part(NamedTuple):
    """One stream's settings, and what its name has after that of its input, such as `-melody`."""

    settings: Settings
    ending: str = ""

    def name(self, usual: str) -> str:
        """`usual` stands for the input where the settings give it no name."""
        return (self.settings.stream or usual[: LONGEST_NAME - len(self.ending)]) + self.ending


def parts(settings: Settings) -> list[Part]:
    """Each stream of a performance."""
    if settings.streams and settings.stream is not None:
        raise InputError("stream: an ensemble's streams are named in its [[streams]] tables")
    inputs = [_part(settings, stream) for stream in settings.streams] or [settings]
    if any(each.live.input == "symbols" and len(each.modes) > 1 for each in inputs):
        raise InputError("symbols are of one mode; for chords and notes, give each a [[streams]] table in --config")
    found = [part for each in inputs for part in by_mode(each)]
    if len(found) > MOST_STREAMS:
        raise InputError(f"streams: there are {len(found)}, and one process takes at most {MOST_STREAMS}")
    names = [part.name("") for part in found]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"streams: '{name}' names more than one")
    return found


def by_mode(settings: Settings) -> list[Part]:
    """The streams of one input: one for each of its `modes`, with a memory file of its own."""
    found = [Part(settings)]
    if settings.modes:
        from forehear.predictor import in_mode  # slow to import, and a wrong port or file is reported first

        memory = settings.live.memory
        found = [
            Part(in_mode(settings, mode).changed({"live": {"memory": memory and _beside(memory, mode)}}), f"-{mode}")
            for mode in settings.modes
        ]
    for part in found if settings.stream is not None else ():
        checked_name(checked_name(settings.stream or "") + part.ending)
    return found


def _part(settings: Settings, stream: StreamSettings) -> Settings:
    checked_name(stream.name)
    kind = stream.input or settings.live.input
    memory = stream.memory or (settings.live.memory and _beside(settings.live.memory, stream.name))
    own: dict[str, Any] = stream.model_dump(include={"mode", "preset", "style", "styles"})
    own |= {"stream": stream.name, "streams": ()}
    own["live"] = {"input": kind, "memory": memory}
    if kind == "midi":
        own["midi"] = {"device": stream.device, "virtual": stream.virtual, "channels": stream.channels}
    elif kind == "audio":
        if stream.channels is not None and len(stream.channels) != 1:
            raise InputError(f"streams: '{stream.name}': an audio stream hears one channel")
        own["audio"] = {"device": stream.device, "channel": stream.channels and stream.channels[0]}
    return settings.changed(own, f"streams: '{stream.name}'")


def _beside(path: Path, name: str) -> Path:
    return path.with_name(f"{path.stem}-{name}{path.suffix}")
