"""The symbols in messages as a musician reads them, for the terminal, tables and pages."""

from functools import lru_cache
from typing import Any

from forehear.messages import Event, Labels, Message
from forehear.music import naming
from forehear.music.spelling import parse_key
from forehear.music.voicing import voiced
from forehear.symbols import NAMES, chord_parts

# Types that stand for chords too unlike to go by the name of one.
_FAMILIES = {"sus": "sus", "alt": "7alt", "special": "*"}


@lru_cache(maxsize=4096)
def symbol_name(symbol: str, key: str | None = None) -> str:
    """Spelt in a message's `key`. A syllable, or any other text, stays as it is.

    >>> symbol_name("Gb:min7", "A:maj"), symbol_name("Gb4", "Db:maj"), symbol_name("rise:long")
    ('F#m7', 'Gb4', 'rise:long')
    """
    if symbol in NAMES["melody"]:
        return naming.note_name(NAMES["melody"].index(symbol), _tonality(key))
    if symbol not in NAMES["chords"]:
        return symbol
    root, kind = chord_parts(NAMES["chords"].index(symbol))
    if kind in _FAMILIES:
        return centre_name(root, key) + _FAMILIES[kind]
    return "N.C." if root < 0 else naming.chord_name(naming.of_type(root, kind), _tonality(key))


def event_name(event: Event) -> str:
    """Its `name`, which syllables and the events of old takes lack."""
    return event.name or symbol_name(event.symbol, event.key)


def named(odds: list[tuple[str, float]], key: str | None) -> list[tuple[str, float]]:
    """An event's `expected` or `next`, with names for symbols."""
    return [(symbol_name(symbol, key), p) for symbol, p in odds]


def shown(message: Message, key: str | None) -> dict[str, Any]:
    """A message for a page, with names for its event, its odds or its `centre`. `key` is the stream's latest."""
    record = message.to_dict()
    if isinstance(message, Event):
        record["name"] = event_name(message)
        if not message.pitches:
            record["pitches"] = voiced(message.root, message.type)
        record |= {field: named(record[field], message.key) for field in ("expected", "next") if field in record}
    elif isinstance(message, Labels) and message.tonal_centre is not None:
        record["centre"] = centre_name(message.tonal_centre, key)
    return record


def centre_name(centre: int, key: str | None) -> str:
    """A tonal centre, spelt in the key."""
    return naming.chord_name(naming.of_type(centre, "maj"), _tonality(key))


def key_words(key: str) -> str:
    """
    >>> key_words("F#:min")
    'F# minor'
    """
    return key.replace(":maj", " major").replace(":min", " minor")


def _tonality(key: str | None) -> naming.Tonality:
    tonic, minor = parse_key(key or "C")
    return tonic, bool(minor)
