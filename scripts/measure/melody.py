"""How well the leading voice is followed, beside taking the top note of each onset.

python -m scripts.measure.melody DATA
"""

import argparse
from pathlib import Path
from random import Random

import numpy as np

from forehear import models
from forehear.adapters.midi.leading_voice import LeadingVoice
from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.io import files
from forehear.signals import Note
from forehear.stage import Chain
from scripts.data.textures.performance import compose
from scripts.data.textures.tunes import Known, with_melodies


class Skyline(LeadingVoice):
    def leads(self, top, features):
        return True


def follow(signals, *, skyline):
    stages = midi.stages(Settings(), "melody", "measured")
    chain = Chain(
        [
            Skyline(models.model("leading-voice")) if skyline and isinstance(stage, LeadingVoice) else stage
            for stage in stages
        ]
    )
    out = [item for signal in signals for item in chain.feed(signal)] + chain.close(signals[-1].t)
    return [item for item in out if isinstance(item, Note)]


def leaps(notes):
    return f"{np.mean(np.abs(np.diff([note.pitch for note in notes])) > 12):5.1%} of {len(notes):4}"


def agreement(performances, *, skyline):
    hits = said = sung = 0
    for played in performances:
        known = Known(played)
        heard = {(note.t, note.pitch) for note in follow(played.midi(), skyline=skyline) if known.covers(note.t)}
        hits, said, sung = hits + len(heard & known.notes), said + len(heard), sung + len(known.notes)
    return f"F1 {2 * hits / (said + sung):.2f} (precision {hits / said:.2f}, recall {hits / sung:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, rng = parser.parse_args().data, Random(1)
    print("Leaps over an octave")
    for path in files.expand([data / "check/performances"]):
        signals = list(next(files.read(path)).signals)
        print(
            f"{path.stem:<32}{leaps(follow(signals, skyline=False))}; top note {leaps(follow(signals, skyline=True))}"
        )
    sets = {"pop909cl": list(with_melodies(data, data / "check/harmony/pop909cl", every=3))}
    sets |= {
        f"made-up {style}": [compose(rng, style, data) for _ in range(20)] for style in ("classical", "jazz", "hymn")
    }
    for name, played in sets.items():
        print(f"{name}, {len(played)}: {agreement(played, skyline=False)}; top note {agreement(played, skyline=True)}")


if __name__ == "__main__":
    main()
