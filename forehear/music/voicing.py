"""Pitches for a chord that was written down and not played."""

from forehear.music.chords import CHORD_TONES


def voiced(root: int | None, kind: str | None) -> list[int]:
    """Around middle C, over its root. What is no chord has none.

    >>> voiced(0, "maj")
    [36, 60, 64, 55]
    """
    if root is None or kind not in CHORD_TONES:
        return []
    # `special` is named by its root alone, which is too little to sound.
    steps = CHORD_TONES[kind].usual if kind == "special" else CHORD_TONES[kind].named
    return [36 + root, *(55 + (root + step - 55) % 12 for step in steps)]
