"""Chords that keep what a chart said of them, beyond their symbols."""

from functools import lru_cache
from typing import Self

from forehear.music.chords import Harmony, classify
from forehear.music.naming import name_on
from forehear.music.spelling import parse_chord, parse_harmony
from forehear.piece import Spelling
from forehear.symbols import NAMES, NO_CHORD, chord_index


class WrittenChord(int):
    """An index in `NAMES["chords"]` with its `spelling`, which so survives repeats, holds and forms."""

    spelling: Spelling

    @classmethod
    def of(cls, harmony: Harmony, root: str = "", bass: str = "") -> Self:
        """With no `root` as it is spelt, the name is left to the key."""
        chord = cls(chord_index(*classify(*harmony)))
        chord.spelling = Spelling(harmony, name_on(root, harmony, bass) if root else None)
        return chord


@lru_cache(maxsize=8192)
def symbol_of(chord: str, written: str = "", *, spelt: bool = True) -> int:
    """The index of a chord in any usual spelling. An error quotes `written`, if `chord` was translated from that.

    >>> [symbol_of(chord).spelling.name for chord in ("C^7", "F#ø", "F/G", "A:min7/b3")]
    ['Cmaj7', 'F#m7b5', 'F/G', 'Am7/C']
    """
    harmony, root, bass = parse_harmony(chord, written)
    if harmony is None or chord in NAMES["chords"]:  # a symbol has flats for sharps, and says no more than its type
        return chord_index(*parse_chord(chord))
    return WrittenChord.of(harmony, root, bass) if spelt else WrittenChord.of(harmony)


def spelling_of(symbol: object) -> Spelling | None:
    """What was written, if a symbol has kept that."""
    return symbol.spelling if isinstance(symbol, WrittenChord) else None


def transposed(symbol: int, semitones: int) -> int:
    """Holds, repeats and no chord stay as they are."""
    if not semitones % 12 or not 0 <= symbol < NO_CHORD:
        return symbol
    if spelling := spelling_of(symbol):
        root, tones, bass = spelling.harmony
        return WrittenChord.of(Harmony((root + semitones) % 12, tones, (bass + semitones) % 12))
    return (symbol + 12 * semitones) % NO_CHORD
