"""Which of the notes that sound belong to a chord's name, and which are passing."""

from collections.abc import Collection

from forehear.music import naming
from forehear.music.chords import CHORD_TONES, Harmony
from forehear.symbols import chord_parts

HIGHEST_BASS = 52  # under a chord with no root, a higher note is part of the voicing and no bass
SUSPENSIONS = {2, 5}


def harmony_of(symbol: int, pitches: Collection[int], *, whole: bool) -> Harmony:
    """The harmony of a chord whose type has been decided.

    `whole` says that the pitches were played as a chord and nothing else, so that all of them count. Otherwise a
    tune may lie on top, and the top note counts only if the type has it.
    """
    root, kind = chord_parts(symbol)
    lowest, *upper = sorted(pitches)
    heard = {(pitch - root) % 12 for pitch in pitches}
    if whole and (0 in heard or kind == "special" or len(heard - {*CHORD_TONES[kind].usual}) < 2):
        classes = frozenset(pitch % 12 for pitch in upper)
        if len(classes | {lowest % 12}) > 2 or heard == {0, 7}:
            return naming.reading(classes, lowest % 12, root)
    counted = {(pitch - root) % 12 for pitch in (upper if whole else upper[:-1])}
    tones = {*CHORD_TONES[kind].essential, *(counted & _TENSIONS[kind])}
    if kind == "sus":
        tones |= (heard & SUSPENSIONS) if not tones & SUSPENSIONS else set()
        tones |= set() if tones & SUSPENSIONS else {5}
    elif kind == "special":
        return naming.reading(frozenset(pitch % 12 for pitch in upper or pitches), root, root)
    step = (lowest - root) % 12
    in_bass = (step in tones or step >= 10) and (lowest <= HIGHEST_BASS or (whole and 0 in heard))
    return Harmony(root, frozenset(tones), lowest % 12 if in_bass else root)


# What may be added to each type without making it another.
_TENSIONS = {
    "7": {1, 2, 3, 6, 9},
    "maj": {2, 11},
    "maj6": {2},
    "min7": {2, 5},
    "min": {2, 9, 11},
    "dim": {9},
    "halfdim": {2, 5},
    "min#5": set(),
    "aug": {11},
    "alt": {1, 2, 3},
    "sus": {2, 5, 10},
    "special": set(),
}
