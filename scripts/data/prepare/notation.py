"""What the sources of written music share: a score's bars as they stand on the page, and a guess at its mode."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from music21 import converter

from forehear.errors import InputError
from scripts.data.prepare.layout import Record

CADENCE = 0.1  # what the closing note counts for, as a share of the whole melody


def parse(path: Path, form: str = "musicxml") -> Any:
    """Forehear's own reader of scores takes the repeats and drops the lyrics and bar numbers, which are needed here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return converter.parseFile(path, format=form, forceSource=True, storePickle=False)
    except Exception as error:  # music21 fails in every way
        raise InputError(f"music21 cannot read {path.name}: {error}") from None


def bars(part: Any) -> list[tuple[Any, float, Any]]:
    """Each measure, the offset of its bar line, which lies before an upbeat, and its time signature."""
    signature, found = part["TimeSignature"].first(), []
    if not signature:
        raise InputError("has no time signature")
    for measure in part.getElementsByClass("Measure"):
        signature = measure.timeSignature or signature
        missing = measure.paddingLeft if found else max(signature.barDuration.quarterLength - measure.quarterLength, 0)
        found.append((measure, float(measure.offset - missing), signature))
    return found


def key_of(major: int, pitches: Sequence[int], lengths: Sequence[float], closing: int) -> Record:
    """The key signature's major key or its relative minor: the one whose triad is sung longer, or that closes."""
    shares = np.bincount(np.remainder(pitches, 12), lengths, 12) / np.sum(lengths)
    shares[closing % 12] += CADENCE
    minor = (major + 9) % 12
    weights = [
        2 * shares[tonic] + shares[(tonic + third) % 12] + shares[(tonic + 7) % 12]
        for tonic, third in ((major, 4), (minor, 3))
    ]
    return {"key_pc": minor, "mode": "minor"} if weights[1] > weights[0] else {"key_pc": major, "mode": "major"}
