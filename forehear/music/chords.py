"""The 13 chord types (Hedges 2017, 4.6.2): their tones, and the type of any set of pitch classes."""

from collections.abc import Iterable
from typing import NamedTuple


class Tones(NamedTuple):
    """Semitones above the root."""

    essential: tuple[int, ...]  # what the type stands for; any other note is a tension
    usual: tuple[int, ...]  # what to expect of a chord that is known only by its type
    named: tuple[int, ...]  # what such a chord's name says


class Harmony(NamedTuple):
    """A chord as a lead sheet would have it. The root and the bass are pitch classes."""

    root: int
    tones: frozenset[int]  # semitones above the root; the bass need not be one
    bass: int


def _plain(*tones: int) -> Tones:
    return Tones(tones, tones, tones)


CHORD_TONES = {
    "7": _plain(0, 4, 7, 10),
    "maj": _plain(0, 4, 7),
    "maj6": _plain(0, 4, 7, 9),
    "min7": _plain(0, 3, 7, 10),
    "min": _plain(0, 3, 7),
    "dim": _plain(0, 3, 6),
    "halfdim": _plain(0, 3, 6, 10),
    "min#5": _plain(0, 3, 8),
    "aug": _plain(0, 4, 8),
    "alt": Tones((0, 4, 8, 10), (0, 4, 10), (0, 4, 8, 10)),  # its fifth is altered either way
    "sus": Tones((0, 7), (0, 5, 7), (0, 5, 7)),
    "special": Tones((0,), (0, 7), (0,)),
}


def chord_type(intervals: Iterable[int]) -> str:
    """The type of a chord, given as semitones above its root (Hedges 2017, Algorithm 3).

    >>> chord_type([0, 3, 6, 10])
    'halfdim'
    """
    tones = {interval % 12 for interval in intervals}
    if 4 in tones:
        if 10 in tones:
            return "alt" if 8 in tones else "7"
        return "maj6" if 9 in tones else "aug" if 8 in tones else "maj"
    if 3 in tones:
        if 10 in tones:
            return "halfdim" if 6 in tones else "min7"
        return "dim" if 6 in tones else "min#5" if 8 in tones else "min"
    if tones:
        return "sus" if 7 in tones else "special"
    return "NC"


def classify(root: int, intervals: Iterable[int], bass: int | None = None) -> tuple[int, str]:
    """The root and type of a chord over a bass, which is a pitch class or a MIDI pitch.

    A bass that is a chord tone or a seventh leaves the root alone. Any other becomes the root.

    >>> classify(7, [0, 4, 7, 10], bass=0)
    (0, 'sus')
    """
    tones = {interval % 12 for interval in intervals}
    if bass is not None:
        step = (bass - root) % 12
        if step in tones or step >= 10:
            tones.add(step)
        else:
            root, tones = bass, {0, *(tone - step for tone in tones)}
    return (root % 12, chord_type(tones)) if tones else (-1, "NC")
