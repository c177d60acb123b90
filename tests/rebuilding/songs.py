"""A made-up song, which each made-up checkout holds in its own format."""

import zlib
from itertools import count, islice
from random import Random

from scripts.data.prepare.shares import trains

BARS = 16
# In C major, each from its root
CHORDS = {
    "C:maj": (0, 4, 7),
    "D:min7": (2, 5, 9, 12),
    "F:maj": (5, 9, 12),
    "G:7": (7, 11, 14, 17),
    "A:min": (9, 12, 16),
}


class Song:
    """Four phrases of four bars in 4/4, with a chord to a bar. Notes are (start, length, pitch) in quarter notes."""

    def __init__(self, name):
        rng = Random(name)
        self.chords = [
            chord for _ in range(4) for chord in (*rng.sample(["D:min7", "F:maj", "A:min"], 2), "G:7", "C:maj")
        ]
        self.notes = []
        for bar, chord in enumerate(self.chords):
            lengths = [2, 2] if bar % 4 == 3 else rng.choice([[1, 1, 1, 1], [2, 1, 1], [1, 1, 2]])
            for n, length in enumerate(lengths):
                tone = 0 if chord == "C:maj" and n else rng.choice(CHORDS[chord]) % 12
                self.notes.append((4 * bar + sum(lengths[:n]), length, 72 + tone))
        self.pitches = [pitch for _, _, pitch in self.notes]
        self.phrase_starts = [int(start % 16 == 0) for start, _, _ in self.notes]
        self.harmony = [(4 * bar, 4, 48 + tone) for bar, chord in enumerate(self.chords) for tone in CHORDS[chord]]


def slowing(beat):
    """When a pianist comes to each beat, in beats of the MIDI file."""
    return 2 + beat * (1 + beat / 480)


def names(stem="", prefix="", also=lambda name: True):
    """Five that may be learned from, and one that is held back. `prefix` is what a converter puts before them.

    Each model keeps back the pieces whose checksum is a multiple of some small number. All keep back the first of
    these, and none the next four.
    """

    def chosen(wanted, remainder, modulus):
        numbered = (f"{stem}{n}" for n in count(1))
        fitting = (name for name in numbered if zlib.crc32(f"{prefix}{name}".encode()) % modulus == remainder)
        return (name for name in fitting if trains(prefix + name, checked=wanted) == wanted and also(name))

    return [next(chosen(True, 0, 1680)), *islice(chosen(True, 1, 210), 4), next(chosen(False, 1, 2))]


HITS, TUNES, LIEDER = names("hit", "band-"), names("tune"), names("lc")
HYMNS, SOLOS = names("Hymn", "hymn-"), names("Player_Solo", "wjd-")
POP = names(also=lambda name: trains(name) == trains(f"pop909-{name}"))
POP_MELODIES = [*POP, names("", "pop909-")[0]]
TAKES = names("drummer1-session1-")
