"""The training speech as a corpus of syllables, from which the shipped speech style is trained.

A line is up to 90 s of one speaker's utterances, with a pause between them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from forehear.adapters.audio.resample import RATE
from forehear.chains import speech
from forehear.config.settings import Settings
from forehear.signals import Audio, Prosody, Syllable
from forehear.stage import through
from forehear.symbols import NAMES

SECONDS = 90
# EmoDB repeats ten sentences hundreds of times, which would make their rhythms the style. One line a speaker is kept.
REPEATING = "emodb"


def readings(data: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each with its speaker and its name."""
    voices, rng = defaultdict(list), np.random.default_rng(0)
    for path in sorted((data / "train/speech").glob("*/*")):
        if path.suffix in (".flac", ".ogg"):
            voices[json.loads(path.with_suffix(".json").read_text())["speaker"]].append(path)
    for speaker, paths in voices.items():
        if str(speaker).startswith(REPEATING):
            paths = list({path.stem[2:5]: path for path in rng.permutation(paths)}.values())
        while paths:
            name, parts = f"{speaker}-{paths[0].stem}", []
            while paths and sum(map(len, parts)) < SECONDS * RATE:
                parts += [soundfile.read(paths.pop(0))[0], np.zeros(int(rng.uniform(0.1, 0.6) * RATE))]
            yield str(speaker), name, np.concatenate(parts).astype(np.float32)


def write_corpus(data: Path, out: Path) -> None:
    lines = []
    for _, name, samples in readings(data):
        stages = speech.stages(Settings(), "speech", name)
        heard = list(through(stages, [Audio(0.0, samples, RATE)], len(samples) / RATE))
        if labels := [item for item in heard if isinstance(item, Prosody)]:
            entry = {
                "id": name,
                "syllable": [NAMES["speech"][item.symbol] for item in heard if isinstance(item, Syllable)],
                "onset_s": [round(item.t, 2) for item in labels],
                "dur_s": [round(item.end - item.t, 2) for item in labels],
            }
            lines.append(json.dumps(entry) + "\n")
    out.write_text("".join(lines))
