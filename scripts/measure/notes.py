"""How well notes are heard.

    python -m scripts.measure.notes DATA piano           the network, and the piano model before and after it adapts
    python -m scripts.measure.notes DATA rendered WORK   guitar, trios, noises, on a soundfont kept out of training
    python -m scripts.measure.notes DATA sound-check     whether a piano learned beforehand helps the network

DATA holds `check/` and `train/`. `rendered` needs fluidsynth and timgm6mb-soundfont, and `sound-check` scikit-learn.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, signal

from forehear import models
from forehear.adapters.audio.polyphony import DELAY, Outputs
from forehear.adapters.audio.spectra import HOP, KEYS, LOWEST, RATE, Spectra
from forehear.chains import audio
from forehear.config.settings import Settings
from forehear.nn.network import Network
from forehear.offline.transcription import piano
from forehear.offline.transcription.transcribe import by_network, by_piano_model
from forehear.piece import Source
from forehear.signals import Audio, Chord
from forehear.stage import Chain
from scripts.data.rendering import instruments, scenes

UNHEARD_FONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
RENDERED = {"piano": 16, "guitar": 16, "trio": 16, "speech": 40, "applause": 12, "hum": 12, "drums": 8, "silence": 4}


def matched(truth: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Which heard notes (onset, pitch) lie within 50 ms of a true one, each of which is used once."""
    right = np.zeros(len(heard), bool)
    for onset, pitch in truth[truth[:, 0].argsort()]:
        near = ~right & (np.abs(heard[:, 0] - onset) <= 0.05) & (heard[:, 1] == pitch)
        right[np.flatnonzero(near)[:1]] = True
    return right


def scores(truth: np.ndarray, heard: np.ndarray) -> tuple[float, float, float]:
    hits = matched(truth, heard).sum()
    return 2 * hits / (len(truth) + len(heard)), hits / max(len(heard), 1), hits / len(truth)


def onsets(method, samples: np.ndarray) -> np.ndarray:
    source = Source("clip", "audio", [Audio(0.0, samples, RATE)], len(samples) / RATE)
    return np.array([(note.t, note.pitch) for note in method(source, Settings())]).reshape(-1, 2)


def recordings(data: Path, pattern: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (
            soundfile.read(path, dtype="float32")[0],
            np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1, usecols=(0, 2)).round(3),
        )
        for path in sorted((data / "check/audio").glob(pattern))
    ]


def report(name: str, method, clips) -> None:
    began = time.process_time()
    f1, precision, recall = np.mean([scores(truth, onsets(method, samples)) for samples, truth in clips], 0)
    share = (time.process_time() - began) * RATE / sum(len(samples) for samples, _ in clips)
    print(f"{name:28} F1 {f1:.3f}  precision {precision:.3f}  recall {recall:.3f}  {1 / share:.0f} times real time")


def real(data: Path) -> None:
    clips = recordings(data, "piano/maps_*.flac")
    report("network", by_network, clips)
    report("piano model, unadapted", partial(by_piano_model, rounds=0), clips)
    report("piano model, adapted", by_piano_model, clips)
    guitar = [(samples, np.c_[t[:, 0], t[:, 1].round()]) for samples, t in recordings(data, "chords/guitarset*.flac")]
    report("network, one guitar clip", by_network, guitar)


def rendered(data: Path, work: Path) -> None:
    orchestra = instruments.orchestra(work / "instruments", [UNHEARD_FONT], models=0)
    studio = scenes.Studio(data / "train", orchestra, songs=slice(400, 420))
    for kind, count in RENDERED.items():
        clips = [studio.record(np.random.default_rng([8, n]), 15, kind) for n in range(count)]
        if kind in scenes.MUSIC:
            report(kind, by_network, [(samples, notes[:, [0, 2]]) for samples, notes in clips])
            continue
        chains = ((Chain(audio.stages(Settings(), "chords", kind)), samples) for samples, _ in clips)
        heard = [item for chain, samples in chains for item in chain.feed(Audio(0.0, samples, RATE)) + chain.close(15)]
        notes = sum(getattr(item, "kind", "") == "note" for item in heard)
        print(f"{kind:28} {count / 4:.0f} min: {notes} notes, {sum(isinstance(item, Chord) for item in heard)} chords")


def _scaled(samples: np.ndarray) -> np.ndarray:
    heard = piano.spectrogram(samples)
    return heard / piano.peaks(heard)[:, None]


def _candidates(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every peak of the network's that has any chance, and its log odds."""
    odds = Outputs.of(Network(models.model("transcriber")).run(Spectra().feed(samples))).onset
    frames, keys = np.nonzero((odds == ndimage.maximum_filter1d(odds, 5, axis=0)) & (odds > -3))
    return np.c_[(frames + 1) * HOP / RATE - DELAY, LOWEST + keys], odds[frames, keys]


def _evidence(samples: np.ndarray, model: piano.Piano, notes: np.ndarray) -> np.ndarray:
    """Each note's activation just before its onset, and as late after it as a live decision could see."""
    heard = _scaled(samples)
    activations = np.full((len(heard), KEYS), 0.01, np.float32)
    piano.update_activations(heard, model.spectra, activations, None, piano.FIRST_STEPS)
    frames = np.rint(notes[:, :1] * RATE / HOP).astype(int) + piano.LEAD + np.array([-3, 2, 4])
    return np.log(0.01 + activations[frames.clip(0, len(heard) - 1), notes[:, 1:].astype(int) - LOWEST])


def _equalised(samples: np.ndarray, learned: piano.Piano, start: piano.Piano) -> np.ndarray:
    """The recording with the learned piano's colour taken out, to sound more like those of training."""
    ratio = np.divide(*(ndimage.gaussian_filter1d(model.spectra.sum(0), 4) for model in (start, learned)))
    hz = np.r_[np.arange(piano.BINS) * RATE / piano.WINDOW, RATE / 2]
    taps = signal.firwin2(513, hz, np.r_[ratio, ratio[-1]], fs=RATE)
    return signal.fftconvolve(samples, taps, "same").astype(np.float32)


def sound_check(data: Path) -> None:
    """Each microphone position's first clip is the sound check. Evidence is weighed by two-fold cross-validation."""
    from sklearn.linear_model import LogisticRegression

    start, cases = piano.Piano(**models.weights("piano").arrays), []
    for position in ("Am", "Cl"):
        (check, _), *clips = recordings(data, f"piano/maps_*{position}_*.flac")
        learned = piano.transcribe(_scaled(check), start)[1]
        cases += [(samples, truth, learned) for samples, truth in clips]
    report("network", by_network, [case[:2] for case in cases])
    report("equalised by the sound check", by_network, [(_equalised(x, own, start), truth) for x, truth, own in cases])
    found = [_candidates(samples) for samples, _, _ in cases]
    right = [matched(truth, notes) for (_, truth, _), (notes, _) in zip(cases, found, strict=True)]
    for name in ("the network's odds alone", "with the starting piano", "with the learned piano"):
        inputs = [
            odds[:, None] if "alone" in name else np.c_[odds, _evidence(x, own if "learned" in name else start, notes)]
            for (x, _, own), (notes, odds) in zip(cases, found, strict=True)
        ]
        judges = [LogisticRegression().fit(np.vstack(inputs[fold::2]), np.hstack(right[fold::2])) for fold in (1, 0)]
        kept = [notes[judges[n % 2].predict(inputs[n])] for n, (notes, _) in enumerate(found)]
        f1 = np.mean([scores(case[1], notes)[0] for case, notes in zip(cases, kept, strict=True)])
        print(f"rescored, {name:26} F1 {f1:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["piano", "rendered", "sound-check"])
    parser.add_argument("work", type=Path, nargs="?", default=Path("build"))
    options = parser.parse_args()
    if options.what == "rendered":
        rendered(options.data, options.work)
    else:
        {"piano": real, "sound-check": sound_check}[options.what](options.data)


if __name__ == "__main__":
    main()
