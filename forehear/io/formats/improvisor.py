"""Impro-Visor lead sheets: bracketed settings, then chords, which start with a capital, and notes, which do not."""

import re
from collections.abc import Iterator

import numpy as np

from forehear.errors import InputError
from forehear.io.formats.common import lines, make_piece, number, quarter_of, require_song_size, within
from forehear.io.formats.form import HOLD, Measure, bar_length, evenly, piece_of
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_pitch
from forehear.piece import Piece
from forehear.symbols import Mode

_LENGTH = r"[1-9][0-9]{0,2}(?:/[1-9])?\.{0,3}"
_NOTE = re.compile(rf"(?P<name>r|[a-g][#b]?)(?P<octaves>\+*|-*)(?P<lengths>{_LENGTH}(?:\+{_LENGTH})*)?")

Words = list[tuple[int, str]]  # with their lines


def read(name: str, text: str, mode: Mode | None = None) -> Iterator[Piece]:
    """A lead sheet's chords, or its melody if `mode` asks for that or there are no chords."""
    require_song_size(text)
    settings, words = _split(text)
    length = bar_length(" ".join(settings["meter"])) if settings.get("meter") else None
    bpm = number(settings["tempo"][0], "the tempo") if settings.get("tempo") else None
    notes = [(count, word) for count, word in words if word[0].islower()]
    chords = [(count, word) for count, word in words if not word[0].islower()]
    if mode == "melody" or not chords:
        yield _melody(name, notes, length, quarter_of(bpm))
    else:
        yield piece_of(name, _bars(chords, length), bpm=bpm)


def _split(text: str) -> tuple[dict[str, list[str]], Words]:
    """The words of each outermost bracket by its first, and the words outside all brackets."""
    brackets: list[list[str]] = []
    words: Words = []
    depth = 0
    for count, line in lines(text):
        for word in re.findall(r"[()|,]|[^\s()|,]+", line):
            if word == "(":
                if not depth:
                    brackets.append([])
                depth += 1
            elif word == ")":
                depth = max(depth - 1, 0)
            elif depth == 1:
                brackets[-1].append(word)
            elif not depth:
                words.append((count, word))
    if depth:
        raise InputError("a bracket is never closed")
    return {bracket[0]: bracket[1:] for bracket in reversed(brackets) if bracket}, words


def _bars(words: Words, length: float | None) -> list[Measure]:
    bars: list[list[int]] = [[]]
    for count, word in words:
        if word in "|,":
            bars.append([])
        else:
            with within(f"line {count}"):
                bars[-1].append(HOLD if word == "/" else symbol_of(re.sub("Bass$", ":1", word)))
    return [Measure(evenly(bar), length) for bar in bars if bar]


def _melody(name: str, words: Words, length: float | None, quarter: float) -> Piece:
    notes, now = [], 0.0
    for count, word in words:
        with within(f"line {count}"):
            if not (note := _NOTE.fullmatch(word)):
                raise InputError(f"cannot read the note {word[:40]!r}")
            end = now + sum(map(_quarters, (note["lengths"] or "8").split("+")))
            if note["name"] != "r":
                octave = 4 + note["octaves"].count("+") - note["octaves"].count("-")
                notes.append((parse_pitch(f"{note['name']}{octave}"), now, end))
            now = end
    pitches, onsets, ends = np.array(notes).reshape(-1, 3).round(9).T
    return make_piece(
        name,
        "melody",
        pitches,
        onsets * quarter,
        ends * quarter,
        positions=onsets % length if length else None,
        bar_lengths=np.full(len(notes), length or 0),
        quarter=quarter,
    )


def _quarters(length: str) -> float:
    """`8/3` is a triplet quaver: n notes in the time of n - 1."""
    division, _, tuplet = length.rstrip(".").partition("/")
    share = 1 - 1 / int(tuplet) if tuplet not in ("", "1") else 1
    return 4 / int(division) * share * (2 - 0.5 ** length.count("."))
