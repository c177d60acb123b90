"""The training music: made-up performances and real arrangements, some of them misheard as from audio."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from forehear.adapters.midi.keyboard import Keyboard
from forehear.config.playing import MidiSettings
from forehear.offline.training.labeller import read_labelled
from forehear.signals import KeyDown, KeyUp
from scripts.data.textures.performance import Performance, Played, compose, mishear, perform

SHARES = {"arranged": 26, "classical": 19, "hymn": 11, "pop": 6, "jazz": 17, "exercise": 36}
MISHEARD = 0.15
EXCERPT = 70  # seconds


def arrangement(path: Path) -> Performance:
    signals, chords = read_labelled(path)
    keyboard, notes, sounding = Keyboard(MidiSettings()), [], {}
    for key in (key for signal in signals for key in keyboard.feed(signal)):
        if isinstance(key, KeyDown):
            sounding[key.pitch] = Played(key.t, key.t, key.pitch, key.velocity)
            notes.append(sounding[key.pitch])
        elif isinstance(key, KeyUp):
            sounding[key.pitch].end = key.t
    return Performance(notes, [], chords)


def arrangements(data: Path) -> tuple[list[Performance], list[Performance]]:
    """POP909-CL's piano arrangements: those to train on, and every twentieth, which is kept back."""
    pieces = [arrangement(path) for path in sorted((data / "train/harmony/pop909cl").glob("*.mid"))]
    return [piece for n, piece in enumerate(pieces) if n % 20], pieces[::20]


def excerpt(rng: Random, whole: Performance) -> Performance:
    """Part of an arrangement, at another tempo and perhaps with its dynamics flattened."""
    first = rng.choice([start for start, _, _ in whole.chords if start < whole.chords[-1][1] - EXCERPT / 2] or [0])
    rate, contrast = rng.uniform(0.85, 1.2), rng.choice([1, 1, 1, 0.5, 0])
    notes = [
        Played((n.start - first) * rate, (n.end - first) * rate, n.pitch, 80 + (n.velocity - 80) * contrast, n.melody)
        for n in whole.notes
        if -0.02 < n.start - first < EXCERPT
    ]
    chords = [
        ((a - first) * rate, (b - first) * rate, label) for a, b, label in whole.chords if 0 <= a - first < EXCERPT
    ]
    return Performance(notes, [], chords) if notes else excerpt(rng, whole)


def performances(seed: int, data: Path, arranged: list[Performance]) -> Iterator[tuple[str, Performance]]:
    rng = Random(seed)
    while True:
        (style,) = rng.choices(list(SHARES), list(SHARES.values()))
        if style == "arranged":
            played = excerpt(rng, rng.choice(arranged))
            played = perform(rng, played, pedal=0.6) if rng.random() < 0.3 else played
        else:
            played = compose(rng, style, data)
        yield style, mishear(rng, played) if rng.random() < MISHEARD * (style != "exercise") else played
