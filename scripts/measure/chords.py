"""How well played chords are named, on labelled MIDI and on made-up performances that training has not seen.

python -m scripts.measure.chords DATA [--every N]
"""

import argparse
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from forehear.adapters.midi.keyboard import Keyboard
from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.offline.training.labeller import read_labelled
from forehear.signals import Chord
from forehear.stage import through
from forehear.symbols import NO_CHORD
from scripts.data.textures.performance import STYLES, compose, mishear


def hear(signals, settings, *, transcribed=False):
    stages = [Keyboard(settings.midi), *midi.from_notes(settings, "chords", transcribed=transcribed)]
    return [item for item in through(stages, signals, signals[-1].t + 1) if isinstance(item, Chord)]


def report(name, pairs):
    """`pairs` holds each piece's chords as heard and as labelled."""
    right, roots, confidence, delays, said, true = [], [], [], [], 0, 0
    for chords, spans in pairs:
        spans = [span for span in spans if span[2] != NO_CHORD]
        times = [np.arange(start + 0.01, end, 0.02) for start, end, _ in spans]
        wanted = np.repeat([span[2] for span in spans], [len(each) for each in times])
        places = np.searchsorted([chord.t for chord in chords], np.concatenate(times), side="right")
        heard = np.array([NO_CHORD] + [chord.symbol for chord in chords])[places]
        right.append(heard == wanted)
        roots.append(heard // 12 == wanted // 12)
        confidence.append(np.array([0] + [chord.confidence for chord in chords])[places])
        delays += [chord.t_known - chord.t for chord in chords]
        said += sum(a.symbol != b.symbol for a, b in pairwise(chords))
        true += sum(a[2] != b[2] for a, b in pairwise(spans))
    right, roots, confidence = map(np.concatenate, (right, roots, confidence))
    print(
        f"{name:<20}{right.mean():6.1%} right, root {roots.mean():5.1%}, {said / true:4.2f} changes a true one, "
        f"decided in {np.median(delays):.2f} s (mean {np.mean(delays):.2f}), "
        f"{right[confidence >= 0.9].mean():4.0%} right when sure, {right[confidence < 0.6].mean():4.0%} under 0.6"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth labelled file")
    arguments, settings = parser.parse_args(), Settings()
    for folder in sorted((arguments.data / "check/harmony").iterdir()):
        pieces = map(read_labelled, sorted(folder.glob("*.mid"))[:: arguments.every])
        report(folder.name, [(hear(signals, settings), spans) for signals, spans in pieces])
    rng = Random(1)
    for style in STYLES:
        played = [compose(rng, style, arguments.data) for _ in range(20)]
        report(f"made-up {style}", [(hear(each.midi(), settings), each.chords) for each in played])
        if style == "classical":
            played = [mishear(rng, each) for each in played]
            report("  misheard", [(hear(each.midi(), settings, transcribed=True), each.chords) for each in played])


if __name__ == "__main__":
    main()
