"""melodies/pop909.jsonl, from POP909's melodies as Shuqi Dai and colleagues quantised and sectioned them."""

import re
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.formats.common import number, read_text
from forehear.io.formats.corpus import TICKS
from forehear.music.spelling import parse_key
from scripts.data.prepare.layout import Record, each, write_lines
from scripts.data.prepare.shares import trains

BAR, NEAR, SPARE = 4 * TICKS, 3 * TICKS, 12 * TICKS


def section_starts(onsets: np.ndarray, form: str) -> np.ndarray:
    """A sung section starts at the note near its bar line that follows the longest gap, or the nearest of those.

    Sung sections have capitals. X is a passage that does not recur, and is not counted.
    """
    gaps, starts, line = np.diff(onsets, prepend=-np.inf), np.zeros(len(onsets), int), 0
    for letter, bars in re.findall(r"([A-Za-z])([0-9]+)", form):
        near = np.flatnonzero((line - NEAR <= onsets) & (onsets < line + NEAR))
        if letter.isupper() and letter != "X" and len(near):
            starts[max(near, key=lambda n: (gaps[n], -abs(onsets[n] - line)))] = 1
        line += int(bars) * BAR
    if onsets[-1] > line + SPARE:
        raise InputError("its sections do not fit its melody")
    starts[0] = 1
    return starts


def song(folder: Path) -> Record:
    form, keys, tempo = (
        read_text(folder / f"{name}.txt").split() for name in ("human_label1", "analyzed_key", "tempo")
    )
    if len(set(keys)) > 1 or not re.fullmatch(r"([A-Za-z][0-9]+)+", form[0]):
        raise InputError("has several keys, or sections that cannot be read")
    pitches, semiquavers = np.loadtxt(folder / "melody.txt", int, ndmin=2).T
    lengths, sung, (tonic, minor) = semiquavers * TICKS // 4, pitches > 0, parse_key(keys[0])
    onsets = (np.cumsum(lengths) - lengths)[sung]
    facts = {"id": f"pop909-{folder.name}", "key_pc": tonic, "mode": "minor" if minor else "major", "bar": BAR}
    facts |= {"bpm": number(tempo[0], "the tempo"), "form": form[0], "phrase_start": section_starts(onsets, form[0])}
    return facts | {"onset": onsets, "dur": lengths[sung], "pitch": pitches[sung]}


def prepare(train: Path, checkout: Path) -> None:
    folders = (path.parent for path in sorted(checkout.glob("POP909/*/human_label1.txt")))
    songs = each((folder for folder in folders if trains(f"pop909-{folder.name}")), song)
    write_lines(train / "melodies/pop909.jsonl", songs)
