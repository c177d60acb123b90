"""Pitches for a chord that was written down and not played."""

# Semitones above the root.
VOICINGS = {
    "7": (0, 4, 7, 10),
    "maj": (0, 4, 7),
    "maj6": (0, 4, 7, 9),
    "min7": (0, 3, 7, 10),
    "min": (0, 3, 7),
    "dim": (0, 3, 6),
    "halfdim": (0, 3, 6, 10),
    "min#5": (0, 3, 8),
    "aug": (0, 4, 8),
    "alt": (0, 4, 8, 10),
    "sus": (0, 5, 7),
    "special": (0, 7),
}


def voiced(root: int | None, kind: str | None) -> list[int]:
    """Around middle C, over its root. What is no chord has none.

    >>> voiced(0, "maj")
    [36, 60, 64, 55]
    """
    if root is None or kind not in VOICINGS:
        return []
    return [36 + root, *(55 + (root + step - 55) % 12 for step in VOICINGS[kind])]
