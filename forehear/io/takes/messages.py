"""The messages that a take recorded, which spare hearing hours of sound again."""

from pathlib import Path
from typing import Any

from pydantic_core import from_json

from forehear.io import takes
from forehear.io.records import message_of
from forehear.messages import Chunk, Event, Labels, Message


def _decode(line: bytes) -> Any:
    return from_json(line, allow_inf_nan=False)


def recorded_messages(folder: Path) -> list[Message] | None:
    """None if they are missing, damaged or unfinished. The take's input then has to be heard."""
    try:
        with (folder / takes.MESSAGES).open("rb") as lines:
            messages = [message_of(_decode(line)) for line in lines]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    waiting, count = set(), 0
    for message in messages:
        if isinstance(message, Event):
            if message.seq != count:
                return None
            waiting.add(count)
            count += 1
        elif isinstance(message, Labels):
            if message.seq not in waiting:
                return None
            waiting.remove(message.seq)
    closed = [message.last_seq for message in messages if isinstance(message, Chunk)]
    return messages if not waiting and closed[-1:] == [count - 1] else None
