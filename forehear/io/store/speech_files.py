"""The stored forms of a tagger and of a speaker's calibration."""

from pathlib import Path

import numpy as np

from forehear.adapters.speech.classifiers import Exemplars, Trees
from forehear.adapters.speech.speaker import Norms, Traits
from forehear.adapters.speech.tagging import TYPES, Judge, Tagger
from forehear.errors import InputError
from forehear.io.store import stored

TAGGER, SPEAKER = "tagger", "speaker"
KINDS: dict[str, type[Trees] | type[Exemplars]] = {"trees": Trees, "exemplar": Exemplars}


def save_tagger(path: Path, tagger: Tagger) -> None:
    """Features are stored by name, so a later release may add more."""
    arrays: stored.Arrays = {}
    facts = {}
    for question, judge in tagger.items():
        kind = next(name for name, kind in KINDS.items() if isinstance(judge.classifier, kind))
        facts[question] = {"kind": kind, "features": judge.features, "classes": judge.classes}
        arrays |= {f"{question}.{name}": array for name, array in judge.classifier._asdict().items()}
    stored.save(path, TAGGER, arrays, facts)


def _unpack(content: stored.Stored) -> Tagger:
    tagger = {}
    for question, facts in content.facts.items():
        kind = KINDS[facts["kind"]]
        classifier = kind(*(content.arrays[f"{question}.{name}"] for name in kind._fields))
        tagger[question] = Judge(tuple(facts["features"]), tuple(facts["classes"]), classifier)
    return tagger


def load_tagger(path: Path) -> Tagger:
    """What `train --tagger` wrote. Raises `InputError` if the file is not a usable tagger."""
    content = stored.load(path, TAGGER)
    try:
        tagger = _unpack(content)
        answers = (len(tagger[event].classes) for event in TYPES if event in tagger)
        sound = all(map(_fits, tagger.values())) and all(count == 2 for count in answers)
    except (KeyError, TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError(f"{path}: the parts of this tagger do not fit together")
    return tagger


def _fits(judge: Judge) -> bool:
    """Kernels do not check their indices, so a file from elsewhere is checked here."""
    model, features, classes = judge.classifier, len(judge.features), len(judge.classes)
    if isinstance(model, Trees):
        trees, nodes = model.features.shape
        fits = model.thresholds.shape == (trees, nodes) and model.leaves.shape == (trees, nodes + 1, classes)
        fits = fits and model.features.dtype == np.uint16 and model.features.max() < features
    else:
        count = len(model.points)
        fits = count > 0 and [array.shape for array in model] == [(features,), (count, features), (count, classes)]
    return fits and classes > 0 and all(np.isfinite(array).all() for array in model)


def save_speaker(path: Path, norms: Norms) -> None:
    """Write a speaker's norms, for the setting `speech.speaker`."""
    stored.save(path, SPEAKER, {"norms": np.array(norms)})


def load_speaker(path: Path) -> Norms:
    """The norms that `calibrate` wrote."""
    mean, spread = stored.load(path, SPEAKER).arrays["norms"].tolist()
    return Norms(Traits(*mean), Traits(*spread))
