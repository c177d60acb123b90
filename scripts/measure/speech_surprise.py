"""Whether context predicts speech better than plain counts do, on speakers that the fit has not heard.

python -m scripts.measure.speech_surprise DATA
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from forehear import Listener
from forehear.adapters.audio.resample import RATE
from forehear.messages import Labels
from forehear.signals import Audio
from scripts.data.syllables import readings

FOLDS, BEHIND = 5, 3
Syllable = tuple[str, Labels]  # its symbol and its labels
Example = tuple[dict, str]  # what is known beforehand, and what is to be predicted


def hear(samples: np.ndarray) -> list[Syllable]:
    listener = Listener(medium="audio", mode="speech")
    messages = listener.feed(Audio(0.0, samples, RATE)) + listener.close()
    symbols = [message.symbol for message in messages if message.kind == "event"]
    return list(zip(symbols, (message for message in messages if message.kind == "labels"), strict=True))


def tone(labels: Labels) -> str:
    return f"{labels.accent_type or ''} {labels.boundary_type or ''}"


def earlier(values: list[str], n: int) -> dict:
    return {f"{back} back": values[n - back] for back in range(1, min(BEHIND, n) + 1)}


def symbols_from_symbols(heard: list[Syllable]) -> Iterator[Example]:
    symbols = [symbol for symbol, _ in heard]
    return ((earlier(symbols, n), symbol) for n, symbol in enumerate(symbols))


def symbols_from_measures(heard: list[Syllable]) -> Iterator[Example]:
    """From syllables whose labels have gone out, which the one just before has not."""
    for n, (known, symbol) in enumerate(symbols_from_symbols(heard)):
        if n > 1:
            labels = heard[n - 2][1]
            known |= {"tone": tone(labels), "length": labels.duration_z, "strength": labels.accent_strength}
            known["pause"] = heard[n][1].t - heard[n - 1][1].end > 0.15
        yield known, symbol


def tones_from_tones(heard: list[Syllable]) -> Iterator[Example]:
    tones = [tone(labels) for _, labels in heard]
    return ((earlier(tones, n), each) for n, each in enumerate(tones))


def tunes_from_tunes(heard: list[Syllable]) -> Iterator[Example]:
    """A phrase's tune is its last accent and its boundary."""
    tunes, accent = [], ""
    for _, labels in heard:
        accent = labels.accent_type or accent
        if labels.boundary:
            tunes.append(f"{accent} {labels.boundary_type}")
            accent = ""
    return ((earlier(tunes, n), each) for n, each in enumerate(tunes))


def bits(known: list[dict], wanted: list[str], speakers: list[str]) -> float:
    names, truth = np.unique(wanted, return_inverse=True)
    inputs, folds = DictVectorizer().fit_transform(known), GroupKFold(FOLDS)
    model = LogisticRegression(C=0.1, max_iter=500)
    chances = cross_val_predict(model, inputs, truth, groups=speakers, cv=folds, method="predict_proba")
    return float(-np.log2(0.999 * chances[np.arange(len(truth)), truth] + 0.001 / len(names)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    heard = [(speaker, hear(samples)) for speaker, _, samples in readings(parser.parse_args().data)]
    for design in symbols_from_symbols, symbols_from_measures, tones_from_tones, tunes_from_tunes:
        rows = [(*example, speaker) for speaker, syllables in heard for example in design(syllables)]
        known, wanted, speakers = map(list, zip(*rows, strict=True))
        counts = bits([{"always": 1}] * len(known), wanted, speakers)
        print(f"{design.__name__:24}{len(rows):6} cases: {bits(known, wanted, speakers):.3f} bits; counts {counts:.3f}")


if __name__ == "__main__":
    main()
