"""melodies/open_hymnal.jsonl, from the top voices of the Open Hymnal."""

import re
import tempfile
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.formats import score
from forehear.io.formats.common import read_text
from forehear.io.formats.corpus import TICKS
from forehear.piece import Piece
from scripts.data.prepare.layout import Record, each, write_lines
from scripts.data.prepare.notation import key_of
from scripts.data.prepare.shares import distinct

# A line of the top voice, and the first verse if it has words.
TOP = re.compile(r"^\[V: *S1V1 *\]([^%\n]*).*\n(?:w:(.*))?", re.MULTILINE)
UNSUNG = re.compile(r'![^!]*!|"[^"]*"|\{[^}]*\}|\[[A-JN-Z]:[^\]]*\]')
REPEAT = re.compile(r":*(?:\|\]|\[\||\|+|::):*(?:\[?[0-9])?")
NOTE = re.compile(r"\[[A-Z]:[^\]]*\]|(\[[^\]]*\]|[A-Ga-g])[,'0-9/)]* ?(-?)")


def heard(header: str, music: str) -> Piece:
    """Forehear's reader, given the one voice. With no ties and no repeats, it gives an event for each written note."""
    fields = re.findall(r"^[MLK]:[^%\n]*", header, re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hymn.abc")).write_text("\n".join(["X:1", *fields, music.replace("-", "")]), "utf-8")
        (piece,) = score.read(path, "melody")
    if piece.positions is None or not piece.key:
        raise InputError("has no time signature or no key")
    return piece


def phrases(words: list[str], metre: list[int]) -> Record:
    """`words` has what is sung to each note. The lines are those of the verse's metre if it fits, else its clauses."""
    syllables = [n for n, word in enumerate(words) if word not in "*_"]
    lines = next((lines for lines in (metre, 2 * metre) if sum(lines) == len(syllables)), None)
    marked = [n + 1 for n, place in enumerate(syllables) if re.search(r"[,.;:!?]\W*$", words[place])]
    firsts = {syllables[n] for n in (np.cumsum(lines) if lines else marked) if n < len(syllables)}
    starts = [int(n in firsts or not n) for n in range(len(words))]
    return {"phrase_start": starts, "phrase_rule": "verse metre" if lines else "punctuation"}


def hymn(path: Path) -> Record:
    text, music, notes = read_text(path), "", []
    if not re.search(r"^C: *copyright: *public domain", text, re.MULTILINE | re.IGNORECASE):
        raise InputError("is not wholly in the public domain")
    for line, verse in TOP.findall(text):
        line = REPEAT.sub("|", UNSUNG.sub("", line)).replace("x", "z")
        ties = [bool(tie) for note, tie in NOTE.findall(line) if note]
        words = re.findall(r"[*_]|[^\s*_|-]+", verse) + ["*"] * len(ties)
        music, notes = music + line, notes + list(zip(words, ties, strict=False))
    if not notes or len(piece := heard(text[: TOP.search(text).start()], music)) != len(notes):
        raise InputError("its top voice cannot be matched with its words")
    firsts = np.flatnonzero([True, *(not tie for _, tie in notes[:-1])])
    onsets, ends = (np.rint(times / piece.quarter * TICKS).astype(int) for times in (piece.onsets, piece.ends))
    pitches, lengths = piece.symbols[firsts], np.maximum.reduceat(ends, firsts) - onsets[firsts]
    metre, tempo = re.search(r"^%OHMETRICAL([ 0-9]*)", text, re.MULTILINE), re.search(r"Q: *1/(\d+) *= *(\d+)", text)
    major = (piece.key.tonic + 3 * piece.key.minor) % 12
    record = {"id": f"hymn-{path.stem}", **key_of(major, pitches, lengths, pitches[-1])}
    record |= {"bar": round(piece.bar_lengths[0] * TICKS), "onset": onsets[firsts], "dur": lengths, "pitch": pitches}
    record |= phrases([notes[n][0] for n in firsts], [int(count) for count in metre[1].split()] if metre else [])
    record |= {"bpm": 4 * int(tempo[2]) / int(tempo[1])} if tempo else {}
    return record | ({"metre_changes": True} if np.ptp(piece.bar_lengths) else {})


def prepare(train: Path, checkout: Path) -> None:
    hymns = each(sorted(checkout.glob("Complete/*/*.abc")), hymn)
    write_lines(train / "melodies/open_hymnal.jsonl", distinct(hymns, lambda one: tuple(np.diff(one["pitch"]))))
