"""Messages from the records that they were sent or stored as."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from forehear.messages import KINDS, Message


def message_of(record: Mapping[str, Any]) -> Message:
    """Raises `LookupError` for an unknown kind, and `ValueError` for a field that is missing or of the wrong type."""
    return _checker(record["kind"]).validate_python(record)


@cache
def _checker(kind: str) -> TypeAdapter[Message]:
    return TypeAdapter(KINDS[kind])
