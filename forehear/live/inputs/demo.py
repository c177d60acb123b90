"""A short waltz for piano that sets up an expectation, and breaks it."""

import random

from forehear.music.midi import NOTE_OFF, NOTE_ON
from forehear.music.spelling import parse_pitch
from forehear.piece import Source
from forehear.signals import Control, Input, Midi

BEAT = 0.36  # seconds
SOFT = 48  # the velocity on the weak beats

VOICINGS = {
    "C": "C3 G3 C4 E4",
    "Cmaj7": "C3 G3 B3 E4",
    "C/E": "E2 G3 C4 E4",
    "G": "G2 G3 B3 D4",
    "Am": "A2 A3 C4 E4",
    "F": "F2 A3 C4 F4",
    "Dm7": "D3 A3 C4 F4",
    "G7": "G2 G3 B3 D4 F4",
    "F#": "F#2 F#3 A#3 C#4 F#4",
    "B": "B2 F#3 B3 D#4",
    "Fm": "F2 Ab3 C4 F4",
}
CHORUS = "C G Am F"
# A caption, and chords of three beats each. A dash holds the chord before it.
SCORE = (
    ("A chorus begins: only the style tells what may come", CHORUS),
    ("Again, and again: the surprise fades", f"{CHORUS} {CHORUS} {CHORUS} {CHORUS}"),
    ("Once more, with a chord that does not belong", "C G Am F# - B"),
    ("The way home", f"Dm7 G7 {CHORUS}"),
    ("A last turn", "C G Am F Fm C"),
    ("New colours for the same chord", "Cmaj7 C/E F G C - -"),
)
IMAGINED = 4  # chords that might have come next
REST = 2.5  # seconds at the end, long enough for a silence


def performance() -> Source:
    """As a pianist would send it: each chord slightly rolled, and no two alike in weight."""
    touch = random.Random(1)
    signals: list[Input] = []
    t = 0.5
    for caption, chart in SCORE:
        signals.append(Control(t - 0.01, "marker", caption))
        for place, bar in enumerate(chart.replace(" -", "-").split()):
            name, length = bar.rstrip("-"), 3 * BEAT * (1 + bar.count("-"))
            weight = 108 if name == "F#" else 78 if place % 4 == 0 else 64
            # The bass is held, and so is a long chord. Otherwise the right hand marks each beat.
            for n, pitch in enumerate(map(parse_pitch, VOICINGS[name].split())):
                strikes = 3 if n and "-" not in bar else 1
                for beat in range(strikes):
                    start, velocity = t + beat * BEAT, (SOFT if beat else weight) + touch.randint(-5, 5)
                    signals.append(Midi(start + n * touch.uniform(0.002, 0.005), bytes([NOTE_ON, pitch, velocity])))
                    signals.append(Midi(start + length / strikes - 0.06, bytes([NOTE_OFF, pitch, 0])))
            t += length
    signals.append(Control(t - 0.5, "imagine", IMAGINED))
    return Source("demo", "midi", sorted(signals, key=lambda signal: signal.t), t + REST)
