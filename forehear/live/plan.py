"""From settings to the streams of a performance."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from forehear.config.live import StreamSettings
from forehear.config.settings import Settings, explained, overlay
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


def parts(settings: Settings) -> list[Settings]:
    """The settings of each stream."""
    if not settings.streams:
        if settings.stream is not None:
            checked_name(settings.stream)
        return [settings]
    if len(settings.streams) > MOST_STREAMS:
        raise InputError(f"streams: there are {len(settings.streams)}, and one process takes at most {MOST_STREAMS}")
    if settings.stream is not None:
        raise InputError("stream: an ensemble's streams are named in its [[streams]] tables")
    names = [checked_name(stream.name) for stream in settings.streams]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"streams: '{name}' names more than one")
    return [_part(settings, stream) for stream in settings.streams]


def _part(settings: Settings, stream: StreamSettings) -> Settings:
    kind = stream.input or settings.live.input
    memory = stream.memory or (settings.live.memory and _beside(settings.live.memory, stream.name))
    own: dict[str, Any] = {"stream": stream.name, "mode": stream.mode, "style": stream.style, "styles": stream.styles}
    own["live"] = {"input": kind, "memory": memory}
    if kind == "midi":
        own["midi"] = {"device": stream.device, "virtual": stream.virtual, "channels": stream.channels}
    elif kind == "audio":
        if stream.channels is not None and len(stream.channels) != 1:
            raise InputError(f"streams: '{stream.name}': an audio stream hears one channel")
        own["audio"] = {"device": stream.device, "channel": stream.channels and stream.channels[0]}
    with explained(f"streams: '{stream.name}'", Settings):
        return Settings.model_validate(overlay(settings.model_dump(exclude_unset=True, exclude={"streams"}), own))


def _beside(path: Path, name: str) -> Path:
    return path.with_name(f"{path.stem}-{name}{path.suffix}")
