"""What each mode is: its symbols, how they are read and transposed, and which signal carries them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.music.spelling import parse_chord, parse_pitch
from forehear.signals import Chord, Note, Syllable
from forehear.symbols import LENGTHS, NAMES, NO_CHORD, chord_index, chord_parts

Kind = Literal["chords", "melody", "speech", "rhythm"]  # a mode, or the ratios of times behind `timing_surprise`
Table = NDArray[np.int64]

# A ratio of two times falls in the class of the nearest of these.
RATIOS = np.array([1 / 8, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 8])


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one kind of stream. The engine knows a symbol by its index."""

    heights: Table  # what transposition moves in each symbol: a root or a pitch, and -1 where there is neither
    families: tuple[Table, Table]  # two ways in which symbols are akin, such as by root and by type
    circular: bool = False  # whether heights wrap round at the octave, as roots do
    timed: bool = True  # whether onsets in seconds help to predict it
    # Where the learning of keys starts: rough weights for the symbols of C major and of C minor.
    key_weights: tuple[Mapping[int, float], Mapping[int, float]] = ({}, {})

    def __len__(self) -> int:
        return len(self.heights)

    @property
    def tonal(self) -> bool:
        """Whether its symbols have a pitch, and so a key."""
        return bool(self.heights.max() >= 0)

    def transposed(self, semitones: Table) -> Table:
        """[symbol, shift]: the symbol moved by each of `semitones`, or the alphabet's length if that leaves it."""
        symbols = np.arange(len(self))[:, None]
        moved = (symbols + 12 * semitones) % NO_CHORD if self.circular else symbols + semitones
        return np.where(
            self.heights[:, None] < 0, symbols, np.where((moved >= 0) & (moved < len(self)), moved, len(self))
        )

    @cached_property
    def degrees(self) -> Table:
        """[tonic, symbol]: the symbol's class once that tonic is moved to C."""
        if self.circular:
            return self.transposed(-np.arange(12)).T
        return np.where(self.heights < 0, 0, (self.heights - np.arange(12)[:, None]) % 12)


@dataclass(frozen=True)
class ModeFacts:
    """How a mode's symbols come in from outside."""

    signal: type[Chord | Note | Syllable]
    parse: Callable[[str], int]  # from any usual spelling
    fields: Callable[[int], tuple[Any, ...]]  # of the signal, after its times

    def event(self, t: float, symbol: int) -> Chord | Note | Syllable:
        """The signal for the symbol with this index, at `t` seconds."""
        return self.signal(t, t, *self.fields(symbol))


def _parse_syllable(text: str) -> int:
    if text not in NAMES["speech"]:
        raise InputError(f"cannot read the syllable {text[:40]!r}: write it like rise:long")
    return NAMES["speech"].index(text)


def _chords(row: str) -> dict[int, float]:
    """Chords that are listed n times have the weight n."""
    symbols = [chord_index(*parse_chord(name)) for name in row.split()]
    return {symbol: symbols.count(symbol) for symbol in symbols}


def _unpitched(count: int) -> Alphabet:
    return Alphabet(np.full(count, -1), (np.arange(count) % len(LENGTHS), np.arange(count) // len(LENGTHS)))


_CHORDS, _PITCHES = np.arange(NO_CHORD + 1), np.arange(len(NAMES["melody"]))

ALPHABETS: dict[Kind, Alphabet] = {
    "chords": Alphabet(
        heights=np.where(_CHORDS == NO_CHORD, -1, _CHORDS // 12),
        families=(_CHORDS // 12, np.where(_CHORDS == NO_CHORD, 12, _CHORDS % 12)),
        circular=True,
        timed=False,  # chords are placed by the bar alone: when one is named says too little about when it came
        key_weights=(
            _chords("C C C C C C C6 Dm Dm7 Dm7 Em Em7 F F F G G G7 G7 Am Am7"),
            _chords("Cm Cm Cm Cm Cm7 Cm7 Cm7 Dm7b5 Eb Fm Fm7 G7 G7 G Gm Ab Ab Bb Bb"),
        ),
    ),
    "melody": Alphabet(
        heights=_PITCHES,
        families=(_PITCHES % 12, _PITCHES // 3),
        key_weights=(
            dict(enumerate((5, 0.2, 3, 0.2, 4, 3, 0.3, 5, 0.2, 2, 0.3, 2))),
            dict(enumerate((5, 0.2, 3, 4, 0.2, 3, 0.2, 5, 2, 0.5, 2, 1))),
        ),
    ),
    "speech": _unpitched(len(NAMES["speech"])),
    "rhythm": _unpitched(len(RATIOS)),
}

MODES: dict[str, ModeFacts] = {
    "chords": ModeFacts(Chord, lambda text: chord_index(*parse_chord(text)), chord_parts),
    "melody": ModeFacts(Note, parse_pitch, lambda pitch: (pitch,)),
    "speech": ModeFacts(Syllable, _parse_syllable, lambda symbol: (symbol,)),
}
