"""Humdrum's `**jazz` spine, as in the iRb corpus (Broze and Shanahan)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forehear.errors import InputError
from forehear.io.formats.common import MOST_EVENTS, lines, make_piece, quarter_of, require_song_size, within
from forehear.io.formats.form import bar_length
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_key
from forehear.piece import Piece

SPINE = re.compile(r"(?<!\S)\*\*jazz(?!\S)")
# A length, a chord, and what does not sound: a substitute in brackets or a fermata.
_CHORD = re.compile(r"(?P<division>[0-9]{1,3})(?P<dots>\.{0,3})(?P<chord>[^(;]+);?(?:\([A-G].*)?;?")
_KEY = re.compile(r"\*(?P<tonic>[A-Ga-g][#-]?):(?P<mode>[a-z]*)")


@dataclass(slots=True)
class _Entry:
    symbol: int
    duration: float
    position: float
    length: float | None
    bpm: float | None


def read(name: str, text: str) -> Iterator[Piece]:
    """The chords of the file's first such spine, with its sections in their stated order."""
    require_song_size(text)
    spine = _Spine()
    column = None
    for count, line in lines(text):
        cells = line.split()
        if column is None:
            column = cells.index("**jazz") if "**jazz" in cells and not line.startswith("!") else None
        elif not line.startswith("!"):
            with within(f"line {count}"):
                if len(cells) <= column or (len(cells) > 1 and {"*^", "*v", "*x"} & {*cells}):
                    raise InputError("the **jazz spine is missing or has moved")
                spine.token(cells[column])
    if column is None:
        raise InputError("has no **jazz spine")
    yield spine.piece(name)


class _Spine:
    def __init__(self) -> None:
        self.sections: list[tuple[str, list[_Entry]]] = [("", [])]
        self.order: list[str] | None = None
        self.key: tuple[int, bool | None] | None = None
        self.bpm: float | None = None
        self.length: float | None = None
        self.bar: list[_Entry] = []
        self.first_bar = True

    def token(self, token: str) -> None:
        if token.startswith("="):
            self.bar_line()
        elif token.startswith("*>["):
            self.order = token[3:].rstrip("]").split(",")
        elif token.startswith("*>") and "[" not in token:
            self.sections.append((token[2:], []))
        elif tempo := re.fullmatch(r"\*MM([0-9]{1,4}(?:\.[0-9]+)?)", token):
            self.bpm = float(tempo[1]) or self.bpm
        elif re.match(r"\*M[0-9]", token):
            self.length = bar_length(token[2:])
        elif key := _KEY.fullmatch(token):
            mode = key["mode"] or ("minor" if key["tonic"][0].islower() else "major")
            self.key = self.key or parse_key(f"{key['tonic'].replace('-', 'b')}:{mode}")
        elif token != "." and not token.startswith("*"):
            self.chord(token)

    def chord(self, token: str) -> None:
        if not (parts := _CHORD.fullmatch(token)):
            raise InputError(f"cannot read the chord {token[:40]!r}: a length comes first, as in 2D:min7")
        duration = 4 / (int(parts["division"]) or 0.5) * (2 - 0.5 ** len(parts["dots"]))
        symbol = symbol_of("N" if parts["chord"] == "r" else parts["chord"].replace("-", "b"))
        entry = _Entry(symbol, duration, self.filled, self.length, self.bpm)
        self.bar.append(entry)
        self.sections[-1][1].append(entry)

    @property
    def filled(self) -> float:
        return self.bar[-1].position + self.bar[-1].duration if self.bar else 0.0

    def bar_line(self) -> None:
        if self.bar and self.first_bar and self.length and (missing := self.length - self.filled) > 1e-9:
            for entry in self.bar:  # an upbeat
                entry.position += missing
        self.bar, self.first_bar = [], self.first_bar and not self.bar

    def piece(self, name: str) -> Piece:
        played = [entries for _, entries in self.sections]
        if self.order:
            named = dict(reversed(self.sections))
            if unknown := [label for label in self.order if label not in named]:
                raise InputError(f"its order of sections names {unknown[0][:40]!r}, which is not there")
            played = [played[0], *(named[label] for label in self.order)]
        if sum(map(len, played)) > MOST_EVENTS:
            raise InputError(f"has more than {MOST_EVENTS:,} chords with its repeats")
        entries = [entry for section in played for entry in section]
        quarter = quarter_of(entries[0].bpm if entries else None)
        times = np.cumsum([0, *(entry.duration * (quarter_of(entry.bpm) / quarter) for entry in entries)]) * quarter
        metred = all(entry.length for entry in entries)
        return make_piece(
            name,
            "chords",
            [entry.symbol for entry in entries],
            times[:-1],
            times[1:],
            positions=[entry.position % (entry.length or 1) for entry in entries] if metred else None,
            bar_lengths=[entry.length or 0 for entry in entries],
            quarter=quarter,
            key=self.key,
            phrase_starts=[not n for section in played for n in range(len(section))] if len(played) > 1 else None,
        )
