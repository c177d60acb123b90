"""The real music of `timed/` and `melodies/`."""

import json
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from forehear.adapters.beat.features import DRUM
from forehear.adapters.midi.keyboard import Keyboard
from forehear.config.playing import MidiSettings
from forehear.io import files
from forehear.signals import Drum, KeyDown, KeyUp
from forehear.stage import through
from scripts.data.pulse.piece import END, STOP, Piece, barred

KEPT_BACK = {"pop909": 16, "lieder": 6, "weimar": 7, "groove": 7}  # one piece in so many, for choosing among designs
VIENNA_KEPT_BACK = "Chopin_op38"  # one of its four pieces
QUARTER = 24  # ticks


def is_kept_back(name: str, item: dict) -> bool:
    if name == "vienna4x22":
        return item["piece"] == VIENNA_KEPT_BACK
    return zlib.crc32(item.get("tune", item["id"]).encode()) % KEPT_BACK[name] == 0


def listed(folder: Path) -> Iterator[tuple[dict, dict]]:
    """Each item of a set in `timed/`, with its labels."""
    for item in sorted(json.loads((folder / "index.json").read_text())["items"], key=lambda item: item["id"]):
        yield item, json.loads((folder / item["labels"]).read_text())


def _notes(path: Path) -> np.ndarray:
    signals, rows, sounding = list(next(files.read(path)).signals), [], {}
    for item in through([Keyboard(MidiSettings())], signals, signals[-1].t):
        if type(item) is Drum:
            rows.append([item.t, item.t, item.t, DRUM + item.key, item.velocity, 0])
        elif type(item) is KeyDown:
            rows.append(row := [item.t, np.inf, np.inf, item.pitch, item.velocity, 0])
            sounding[item.channel, item.pitch] = row
        elif type(item) is KeyUp:
            row = sounding[item.channel, item.pitch]
            row[END], row[STOP] = min(row[END], item.t), item.t
    return np.array(rows)


def _beats_of_score(labels: dict) -> list[float]:
    """Its bars, evenly divided. A bar of the wrong length, such as half of one at a repeat, has fewer."""
    beats, bars = [], labels["downbeats"]
    lengths = np.diff(bars)
    for n, (start, length) in enumerate(zip(bars, lengths, strict=False)):
        count = next((row[3] for row in reversed(labels["metre"]) if row[0] <= start + 0.01), 4)
        share = min(length / np.median(lengths[max(n - 2, 0) : n + 3]), 1)
        beats += np.linspace(start, start + length, max(round(count * share), 1), endpoint=False).tolist()
    return [*beats, bars[-1]]


@cache
def timed(data: Path, name: str, *, kept_back: bool = False, most: int = 10**6) -> list[Piece]:
    folder, pieces = data / "train/timed" / name, []
    for item, labels in listed(folder):
        if is_kept_back(name, item) == kept_back and len(pieces) < most:
            beats = labels["beats"] if "beats" in labels else _beats_of_score(labels)
            if len(beats) >= 12:
                changes = np.interp([row[0] for row in labels.get("chords", ())], beats, np.arange(len(beats)))
                pieces.append(
                    barred(_notes(folder / item["file"]), beats, labels.get("downbeats", []), changes=changes)
                )
    return pieces


@cache
def tunes(data: Path, name: str) -> list[dict]:
    """Those in one metre, with `count` beats to the bar, of `ticks` each. Songs that are kept back are left out."""
    found = []
    for tune in map(json.loads, (data / f"train/melodies/{name}.jsonl").read_text().splitlines()):
        onsets, bar = np.array(tune["onset"]), tune["bar"]
        compound = (onsets % 72 == 36).sum() > 0.8 * (onsets % 72 == 24).sum() + 0.2 * (onsets % 72 == 48).sum()
        ticks = {36: 12, 48: 24, 96: 24, 108: 36}.get(bar) or (36 if compound else 24) * (bar in (72, 144))
        if (
            ticks
            and bar // ticks <= 4
            and len(onsets) > 30
            and not (tune.get("metre_changes") or is_kept_back("lieder", tune))
        ):
            found.append(tune | {"ticks": ticks, "count": bar // ticks})
    return found
