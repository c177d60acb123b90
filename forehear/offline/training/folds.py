"""Predicting each piece of a corpus from the pieces of the other folds."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.idyom import kernels
from forehear.engine.idyom.combine import BOTH, LTM
from forehear.engine.idyom.targets import can_predict, field_of, targets_of
from forehear.engine.mixer.features import Plan
from forehear.engine.mixer.system import MixedSystem
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import FIELDS, KEY_FIELDS, Rows, Vocabulary
from forehear.engine.viewpoints.tables import parse
from forehear.errors import InputError
from forehear.jit import Floats, Ints, f32
from forehear.offline.corpus import Corpus
from forehear.offline.training.mixer import Span, fit_mixer

log = logging.getLogger(__name__)

STRETCH = 4096  # events whose distributions are held at once


class Fold:
    """Piece n is tested in fold n mod `folds`. The alphabets are those of the whole corpus, as in IDyOM."""

    def __init__(self, corpus: Corpus, alphabets: Alphabets, number: int, folds: int) -> None:
        self.alphabets, spans = alphabets, corpus.spans
        self.test = spans[number::folds]
        self.train = [span for n, span in enumerate(spans) if n % folds != number]
        known = corpus.events[np.repeat(np.arange(len(corpus)) % folds != number, np.diff(corpus.starts))]
        self.vocabulary = Vocabulary.of(corpus.kind, alphabets, keys.fit_profile(corpus.kind, known), stated_key=True)
        self.rows = Rows.of(self.vocabulary, corpus.events)

    def surprises(self, preset: Preset) -> list[Floats]:
        """For each test piece, the bits of each event; summed over attributes that are predicted separately."""
        if preset.mixer:
            return self._mixed(preset)
        bits = np.zeros(len(self.rows.named))
        for target in targets_of(preset):
            for first, logs, heard in self.distributions(preset, kernels.Design.of(preset, target, self.alphabets)):
                bits[first : first + len(heard)] -= logs[np.arange(len(heard)), BOTH, heard]
        return [bits[first:last] for first, last in self.test]

    def distributions(self, preset: Preset, design: kernels.Design) -> Iterator[tuple[int, Floats, Ints]]:
        """Stretches of the test pieces: the first row, then what `kernels.score` gives."""
        longest = max(last - first for first, last in self.test)
        memories = kernels.empty_memories(design, preset, longest, len(self.rows.named))
        for first, last in _joined(self.train):
            kernels.hear(design, memories, LTM, True, self.rows, first, last)
        work, lasting = kernels.ViewpointBuffers.of(design), preset.ppm.memories.endswith("+")
        for start, last in self.test:
            kernels.begin_piece(memories)
            for first in range(start, last, STRETCH):
                heard = np.empty(min(last - first, STRETCH), np.int64)
                logs = np.empty((len(heard), BOTH + 1, len(design.grid.shares)), f32)
                kernels.score(design, memories, lasting, self.rows, first, work, logs, heard)
                yield first, logs, heard

    def _mixed(self, preset: Preset) -> list[Floats]:
        plan = Plan.of(preset, self.alphabets, self.vocabulary)
        mixer = fit_mixer(plan, self.rows, [[span] for span in self.train])
        system = MixedSystem(mixer, sum(last - first for first, last in self.test))
        return [system.score(self.rows, *span) for span in self.test]


def _joined(spans: Sequence[Span]) -> list[Span]:
    joined: list[Span] = []
    for first, last in spans:
        joined.append((joined.pop()[0] if joined and joined[-1][1] == first else first, last))
    return joined


def check_folds(corpus: Corpus, folds: int) -> None:
    """Raise `InputError` unless there are two folds or more, and a piece for each."""
    if not 2 <= folds <= len(corpus):
        raise InputError(f"--folds must be from 2 up to the number of pieces, which is {len(corpus)}")


def check_usable(corpus: Corpus, preset: Preset) -> None:
    """Refuse music that lacks what the preset predicts, or all that it predicts from."""
    kind, rows = corpus.kind, corpus.contexts()
    known = {field for field in FIELDS if (rows[field] >= 0).any()} | {"previous", "first", "anchor", *KEY_FIELDS}
    usable = [name for name in preset.viewpoints if all(set(part.fields) <= known for part in parse(kind, name))]
    for target in targets_of(preset):
        for attribute in target:
            if (rows[field_of(kind, attribute)][rows["index"] >= (attribute == "ioi")] < 0).any():
                raise InputError(f"{attribute} cannot be predicted: some of this music does not give it")
        able = [name for name in preset.viewpoints if preset.mixer or can_predict(kind, name, target)]
        if able and not set(able) & set(usable):
            raise InputError(f"{', '.join(able)}: never defined, for want of bars or written lengths in this music")
    if not preset.mixer and (idle := [name for name in preset.viewpoints if name not in usable]):
        log.warning("never defined in this music, so left out: %s", ", ".join(idle))
