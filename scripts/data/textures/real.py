"""The labelled MIDI of `train/`, as performances."""

import csv
import json
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from forehear.io import files
from forehear.music.spelling import parse_chord, parse_key
from forehear.offline.training.labeller import read_labelled
from forehear.signals import Midi
from forehear.symbols import NO_CHORD, chord_index, chord_parts
from scripts.data.textures import harmony
from scripts.data.textures.performance import Performance, Played

KEPT_BACK = {"pop909": 16, "lieder": 6, "weimar": 10}  # one piece in so many, for choosing among designs


def _kept_back(name: str, piece: str) -> bool:
    return zlib.crc32(piece.encode()) % KEPT_BACK[name] == 0


def _played(signals: Iterable[Midi]) -> tuple[list[Played], list[tuple[float, float]]]:
    notes, held, pedal, down = [], {}, [], None
    for signal in (signal for signal in signals if len(signal.data) == 3):
        status, number, value = signal.data
        if status & 0xE0 == 0x80 and (ended := held.pop((status & 15, number), None)):
            ended.end = signal.t
        if status & 0xF0 == 0x90 and value:
            notes.append(held.setdefault((status & 15, number), Played(signal.t, signal.t + 1, number, value)))
        elif status & 0xF0 == 0xB0 and number == 64 and (value >= 64) == (down is None):
            pedal += [] if down is None else [(down, signal.t)]
            down = signal.t if down is None else None
    return notes, pedal


def _key(text: str) -> int:
    tonic, minor = parse_key(text)
    return tonic + 12 * bool(minor)


def arrangement(path: Path) -> Performance:
    """One of POP909-CL's quantised arrangements. Its bar lines are often wrong, so it has none."""
    signals, chords = read_labelled(path)
    with path.with_suffix(".tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["key"]]
    keys = [(float(row["start_s"]), float(row["end_s"]), _key(row["key"])) for row in rows]
    return Performance(*_played(signals), [chord for chord in chords if chord[2] != NO_CHORD], keys=keys)


@cache
def arrangements(data: Path, *, kept_back: bool = False) -> list[Performance]:
    paths = sorted((data / "train/harmony/pop909cl").glob("*.mid"))
    return [arrangement(path) for path in paths if _kept_back("pop909", path.stem) == kept_back]


@cache
def timed(data: Path, name: str, *, kept_back: bool = False) -> list[Performance]:
    """A set of `train/timed`. A score's beats are its bars, evenly divided."""
    folder, pieces = data / "train/timed" / name, []
    for item in json.loads((folder / "index.json").read_text())["items"]:
        if _kept_back(name, item.get("tune", item["id"])) != kept_back:
            continue
        labels = json.loads((folder / item["labels"]).read_text())
        chords = [
            (a, b, chord_index(*parse_chord(text))) for a, b, text in labels.get("chords", ()) if text not in "NX"
        ]
        keys, bars = [(a, b, _key(text)) for a, b, text in labels.get("keys", ())], labels.get("downbeats", [])
        beats = labels.get("beats") or [
            t
            for start, end in pairwise(bars)
            for count in [[row[3] for row in labels["metre"] if row[0] <= start + 0.01][-1:] or [4]]
            for t in np.linspace(start, end, count[0], endpoint=False).tolist()
        ]
        notes = _played(next(files.read(folder / item["file"])).signals)
        pieces.append(Performance(*notes, chords, keys=keys, beats=beats, downbeats=bars))
    return pieces


def progression(piece: Performance, shapes: dict, *, basses: bool) -> tuple[int, list[harmony.Harmony]]:
    """The beats to a bar, and the chords on a grid of half beats. With `basses`, each keeps its inversion."""
    beats = np.array([t for t in piece.beats if not piece.downbeats or t >= piece.downbeats[0]])
    count = round(len(beats) / len(piece.downbeats)) if piece.downbeats else 4
    starts = np.rint(2 * np.interp([chord[0] for chord in piece.chords], beats, np.arange(len(beats)))) / 2
    chords = []
    for (t, until, symbol), start, end in zip(piece.chords, starts.tolist(), starts[1:].tolist(), strict=False):
        if end > start:
            root, kind = chord_parts(symbol)
            chord = harmony.build(start, end, root, kind, shapes[kind][-(kind == "dim") * (len(chords) % 2)])
            under = [note.pitch for note in piece.notes if note.end > t + 0.05 and note.start < (t + until) / 2]
            if basses and under and min(under) % 12 in chord.tones:
                chord = replace(chord, bass=min(under) % 12)
            key = next((key for _, last, key in piece.keys if t < last - 0.01), harmony.UNKNOWN)
            chords.append(harmony.in_key(chord, key) if key >= 0 else harmony.with_scale(chord, root, harmony.MAJOR))
    return max(count, 2), chords
