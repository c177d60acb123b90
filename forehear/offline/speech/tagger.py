"""Training and cross-validating a tagger on the user's own labels (Schweitzer 2010, section 6.3)."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forehear.adapters.speech.classifiers import Classifier, Exemplars
from forehear.adapters.speech.tagging import TYPES, Judge, Tagger, Tagging
from forehear.chains import speech
from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.io.store import speech_files
from forehear.jit import Floats
from forehear.offline.speech.boosting import fit_trees
from forehear.offline.speech.labelled import Labelled, Recording, read_labelled
from forehear.offline.speech.tones import UNTYPED

YES_WEIGHT = 1.7  # puts the best F1 of the rarer class near a strength of one half
MOST_EXEMPLARS = 50_000  # bounds the time for each syllable

log = logging.getLogger(__name__)


def train_tagger(
    paths: Iterable[Path], out: Path, classifier: str = "trees", settings: SpeechSettings | None = None
) -> dict[str, Any]:
    """Write a tagger for `[speech] tagger`, and say what it was trained on."""
    settings = settings or SpeechSettings()
    recordings = _read(paths, classifier, settings)
    tagger = _fit(_examples(recordings, speech.tagging(settings, {})), classifier)
    speech_files.save_tagger(out, tagger)
    if classifier == "exemplar":
        log.info("%s: holds the pitch, loudness and length of each syllable, but no sound or words", out)
    return _summary(recordings, classifier) | {
        f"{event}_labels": dict(Counter(filter(None, _labels([r.heard for r in recordings], event))).most_common())
        for event in TYPES
        if event in tagger
    }


def evaluate_tagger(
    paths: Iterable[Path], folds: int = 10, classifier: str = "trees", settings: SpeechSettings | None = None
) -> dict[str, Any]:
    """Recording n is in fold n mod `folds`, and is tagged as in live listening by a tagger from the other folds."""
    settings = settings or SpeechSettings()
    recordings = _read(paths, classifier, settings)
    folds = min(folds, len(recordings))
    if folds < 2:
        raise InputError("cross-validation needs at least two folds, and so at least two labelled recordings")
    shipped, taggers = speech.tagging(settings, {}), []
    examples = _examples(recordings, shipped)
    for fold in range(folds):
        others = [part for part in examples if part.recording % folds != fold]
        taggers.append(speech.tagging(settings, _fit(others, classifier)))
    heard, result = [recording.heard for recording in recordings], _summary(recordings, classifier) | {"folds": folds}
    own = [[taggers[n % folds].tag(syllable) for syllable in part.syllables] for n, part in enumerate(heard)]
    usual = [[shipped.tag(syllable) for syllable in part.syllables] for part in heard]
    for event in TYPES:
        if any(_labels(heard, event)):
            result[event] = _scores(heard, own, event) | {"shipped_f1": _scores(heard, usual, event)["f1"]}
    return result


def _read(paths: Iterable[Path], classifier: str, settings: SpeechSettings) -> list[Recording]:
    if classifier not in speech_files.KINDS:
        raise InputError(f"no classifier is called {classifier!r}; there are {' and '.join(speech_files.KINDS)}")
    paths = list(paths)
    recordings = read_labelled(paths, settings)
    if not any(any(labels) for recording in recordings for labels in recording.heard.labels.values()):
        raise InputError(f"{paths[0]}: no syllable was heard near any of the tones")
    return recordings


def _summary(recordings: Sequence[Recording], classifier: str) -> dict[str, Any]:
    syllables = sum(len(recording.heard.syllables) for recording in recordings)
    return {"classifier": classifier, "recordings": len(recordings), "syllables": syllables}


def _labels(parts: Iterable[Labelled], event: str) -> list[str]:
    return [label for part in parts for label in part.labels[event]]


class _Examples(NamedTuple):
    recording: int
    names: tuple[str, ...]
    values: Floats
    labelled: Labelled


def _examples(recordings: Sequence[Recording], shipped: Tagging) -> list[_Examples]:
    """Both kinds of syllable are learned, so that the tagger serves live listening and `--words` alike."""
    found = []
    for n, recording in enumerate(recordings):
        for part in (recording.heard, recording.given):
            if part and (features := [shipped.features(syllable) for syllable in part.syllables]):
                values = np.array([list(each.values()) for each in features], np.float32)
                found.append(_Examples(n, tuple(features[0]), values, part))
    return found


def _fit(examples: Sequence[_Examples], classifier: str) -> Tagger:
    if not examples:
        return {}
    names, values, tagger = examples[0].names, np.concatenate([part.values for part in examples]), {}
    for event in TYPES:
        labels = np.array(_labels((part.labelled for part in examples), event), str)
        marked, typed = labels != "", ~np.isin(labels, ("", UNTYPED))
        if marked.any():
            wanted = np.column_stack((~marked, YES_WEIGHT * marked))
            tagger[event] = Judge(names, ("no", "yes"), _classifier(values, wanted, classifier))
        if typed.any():
            classes = np.unique(labels[typed])
            model = _classifier(values[typed], (labels[typed, None] == classes).astype(float), classifier)
            tagger[f"{event}_type"] = Judge(names, tuple(classes.tolist()), model)
    return tagger


def _classifier(values: Floats, wanted: Floats, kind: str) -> Classifier:
    if kind == "trees":
        return fit_trees(values, wanted, depth=3 if len(values) < 5000 else 4)
    kept = np.sort(np.random.default_rng(0).permutation(len(values))[:MOST_EXEMPLARS])
    # Attention, as in exemplar models of categorisation: a dimension counts as far as the classes differ along it.
    spread, sizes = values.std(axis=0) + 1e-6, wanted.sum(axis=0)
    between = np.sqrt(
        sizes @ (wanted.T @ (values - values.mean(axis=0)) / sizes[:, None].clip(1e-9)) ** 2 / sizes.sum()
    )
    scales = (between / spread**2).astype(np.float32)
    return Exemplars(scales, values[kept] * scales, wanted[kept].astype(np.float32))


def _scores(parts: Sequence[Labelled], said: Sequence[Sequence[Any]], event: str) -> dict[str, float]:
    """By syllable, and by word where there are words. A mark with no syllable near counts as missed."""
    truth, tags = _labels(parts, event), [tag for tags in said for tag in tags]
    lost = sum(part.lost[event] for part in parts)
    pairs = [(bool(label), getattr(tag, event)) for label, tag in zip(truth, tags, strict=True)]
    scores = _agreement(pairs + [(True, False)] * lost)
    types = [
        (label, getattr(tag, f"{event}_type"))
        for label, tag in zip(truth, tags, strict=True)
        if label not in ("", UNTYPED) and getattr(tag, event)
    ]
    if types:
        scores["type_accuracy"] = sum(label == guess for label, guess in types) / len(types)
    words = []
    for part, own in zip(parts, said, strict=True):
        middles = [(syllable.t + syllable.end) / 2 for syllable in part.syllables]
        for first, last in np.searchsorted(middles, [word[:2] for word in part.words]):
            words.append((any(part.labels[event][first:last]), any(getattr(tag, event) for tag in own[first:last])))
    if words:
        scores |= {f"word_{name}": value for name, value in _agreement(words).items() if name in ("f1", "accuracy")}
    return scores


def _agreement(pairs: Sequence[tuple[bool, bool]]) -> dict[str, float]:
    truth, guess = np.array(pairs).T
    hits, marked, said = int((truth & guess).sum()), int(truth.sum()), int(guess.sum())
    return {
        "f1": 2 * hits / max(marked + said, 1),
        "precision": hits / max(said, 1),
        "recall": hits / max(marked, 1),
        "accuracy": float((truth == guess).mean()),
        "majority_accuracy": max(marked, len(truth) - marked) / len(truth),
    }
