"""timed/groove, from the Groove MIDI Dataset. The beats are the click that the drummers played to."""

import csv
from pathlib import Path

import numpy as np

from forehear.io.formats import midi
from forehear.io.formats.common import read_text
from forehear.signals import Midi
from scripts.data.prepare.layout import Timed, each, metre_of, write_timed
from scripts.data.prepare.shares import number_of

DRUMMERS = {f"drummer{n}" for n in (1, 2, 4, 6, 7, 8)}  # 3 and 9 are for measuring, and 5 and 10 are held back
SHORTEST, LONGEST = 16, 60  # seconds


def take(checkout: Path, row: dict[str, str]) -> Timed:
    """Each starts after its own wait, so that no model can learn that a beat falls at 0."""
    name, source = row["id"].replace("/", "-"), midi.read(checkout / "groove" / row["midi_filename"])
    wait, (numerator, denominator) = 0.5 + number_of(name) % 1000 / 1000, map(int, row["time_signature"].split("-"))
    metre, end = metre_of(numerator, denominator), source.end + wait
    beats = np.arange(wait, end, 60 / float(row["bpm"]) * 4 * numerator / denominator / metre[1])
    labels = {"beats": beats, "downbeats": beats[:: metre[1]], "metre": [[0, end, *metre]]}
    facts = {"player": row["drummer"], "style": row["style"], "bpm": float(row["bpm"])}
    return Timed(name, [Midi(signal.t + wait, signal.data) for signal in source.signals], labels, facts)


def prepare(train: Path, checkout: Path) -> None:
    """Fills are left out, and so is the session in which the drummers of every share play the same ten grooves."""
    rows = [
        row
        for row in csv.DictReader(read_text(checkout / "groove/info.csv").splitlines())
        if row["drummer"] in DRUMMERS and row["beat_type"] == "beat" and "eval_session" not in row["session"]
        if float(row["duration"]) >= SHORTEST
    ]
    write_timed(train / "timed/groove", each(rows, lambda row: take(checkout, row)), "CC BY 4.0", LONGEST)
