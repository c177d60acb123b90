"""JAMS: the first chord annotation or the first of notes, with the key, beats and sections beside it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.formats.common import MOST_SECONDS, make_piece, within
from forehear.io.formats.corpus import parse_json
from forehear.io.formats.notes import Written, is_single_line, played
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_key
from forehear.piece import Piece, Source
from forehear.symbols import Mode

Floats = NDArray[np.float64]


class Observation(NamedTuple):
    """One entry of an annotation. Times are in seconds."""

    time: float
    duration: float
    value: Any


def read(name: str, text: str, mode: Mode | None = None) -> Iterator[Piece | Source]:
    """The chords or the melody as a piece. Notes that overlap come as MIDI instead."""
    document = parse_json(text)
    if not isinstance(document, dict) or not isinstance(annotations := document.get("annotations"), list):
        raise InputError("not a JAMS file: it has no list of annotations")

    def find(*namespaces: str) -> list[Observation]:
        for annotation in annotations:
            if isinstance(annotation, dict) and annotation.get("namespace") in namespaces and annotation.get("data"):
                with within(annotation["namespace"]):
                    return _observations(annotation["data"])
        return []

    events = [] if mode == "melody" else find("chord", "chord_harte")
    kind: Mode = "chords" if events else "melody"
    symbols = []
    for event in events:
        with within(f"at {event.time:g} s"):
            symbols.append(symbol_of(str(event.value)))
    if not events:
        midi = find("note_midi")
        if not (events := midi or find("note_hz")):
            wanted = "note_midi or note_hz" if mode == "melody" else "chord, chord_harte, note_midi or note_hz"
            raise InputError(f"has no annotation of {wanted}")
        symbols = [_pitch(event, hertz=not midi) for event in events]
        notes = [Written(e.time, e.time + e.duration, pitch) for e, pitch in zip(events, symbols, strict=True)]
        if mode == "chords" or not is_single_line(notes):
            yield played(name, notes)
            return
    onsets = np.array([event.time for event in events])
    positions, lengths = _metre(onsets, find("beat"))
    keys = [str(key.value) for key in find("key_mode") if key.value != "N"]
    sections = [section.time for section in find("segment_open", "segment_salami_function", "segment_salami_upper")]
    # A section's mark may fall a little after its first chord.
    firsts = np.searchsorted(onsets, np.array(sections) - 0.25)
    yield make_piece(
        name,
        kind,
        symbols,
        onsets,
        onsets + [event.duration for event in events],
        positions=positions,
        bar_lengths=lengths,
        key=parse_key(keys[0] if ":" in keys[0] else f"{keys[0]}:major") if keys else None,
        phrase_starts=np.isin(np.arange(len(events)), firsts) if sections else None,
    )


def _observations(data: Any) -> list[Observation]:
    try:
        if isinstance(data, dict):  # the dense form: one list for each field
            rows = list(zip(data["time"], data["duration"], data["value"], strict=True))
        else:
            rows = [(row["time"], row["duration"], row["value"]) for row in data]
        found = [Observation(float(time), float(duration or 0), value) for time, duration, value in rows]
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError("each observation needs a time and a duration in seconds, and a value") from None
    if not all(0 <= row.time <= MOST_SECONDS and abs(row.duration) <= MOST_SECONDS for row in found):
        raise InputError(f"an observation lies outside 0 to {MOST_SECONDS:,} seconds")
    return sorted(found, key=lambda row: row.time)


def _pitch(note: Observation, hertz: bool) -> int:
    if isinstance(note.value, int | float) and 0 < note.value < 20_000:
        pitch = round(69 + 12 * (math.log2(note.value) - math.log2(440)) if hertz else note.value)
        if 0 <= pitch <= 127:
            return pitch
    raise InputError(f"at {note.time:g} s: {str(note.value)[:40]!r} is not a pitch that MIDI has")


def _metre(onsets: Floats, beats: list[Observation]) -> tuple[Floats, Floats] | tuple[None, None]:
    """Places to the nearest half beat, where beats are numbered in their bars. A beat counts as a quarter note."""
    times = np.array([beat.time for beat in beats])
    downbeats = np.flatnonzero([beat.value == 1 for beat in beats])
    if len(downbeats) < 2 or len(downbeats) == len(beats) or np.diff(times).min() < 0.01:
        return None, None
    # The first and last bars' tempo and length carry on outside the marked beats.
    beat = np.clip(np.searchsorted(times, onsets, "right") - 1, 0, len(times) - 2)
    counted = np.round(2 * (beat + (onsets - times[beat]) / np.diff(times)[beat])) / 2
    bar = np.clip(np.searchsorted(downbeats, counted, "right") - 1, 0, len(downbeats) - 2)
    lengths = np.diff(downbeats)[bar].astype(np.float64)
    return (counted - downbeats[bar]) % lengths, lengths
