"""Cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.jit import Floats
from forehear.offline.corpus import Corpus
from forehear.offline.parallel.pool import LOCAL, Executor
from forehear.offline.training.folds import Fold, check_folds, check_usable
from forehear.piece import Piece


@dataclass(frozen=True)
class Evaluation:
    """The surprise of every event of every piece, in the corpus's order."""

    ids: list[str]
    surprises: list[Floats]

    @property
    def bits_per_event(self) -> float:
        """The mean surprise over all events, in which long pieces weigh more."""
        return float(np.concatenate(self.surprises).mean())

    @property
    def mean_of_pieces(self) -> float:
        """The mean of each piece's mean surprise, in bits."""
        return float(np.mean([bits.mean() for bits in self.surprises]))

    def to_dict(self, *, events: bool = False) -> dict[str, Any]:
        """What `evaluate --json` prints; with `events`, each event's surprise too."""
        pieces = [
            {"id": name, "events": len(bits), "bits_per_event": float(bits.mean())}
            | ({"surprise": bits.tolist()} if events else {})
            for name, bits in zip(self.ids, self.surprises, strict=True)
        ]
        return {"bits_per_event": self.bits_per_event, "mean_of_pieces": self.mean_of_pieces, "pieces": pieces}


def evaluate(pieces: Sequence[Piece], preset: Preset, folds: int = 10, executor: Executor = LOCAL) -> Evaluation:
    """Piece n is in fold n mod `folds`, and everything is fitted on the other folds alone."""
    corpus = Corpus.from_pieces(pieces)
    check_folds(corpus, folds)
    if not preset.idyot:
        check_usable(corpus, preset)
    alphabets = Alphabets.of(corpus.kind, corpus.events, every_symbol=False)

    test = partial(_chunked, pieces) if preset.idyot else partial(_tested, corpus, alphabets)
    results = list(executor.map(partial(test, preset, folds), range(folds), label="Folds", threads=True))
    return Evaluation([piece.id for piece in pieces], [results[n % folds][n // folds] for n in range(len(pieces))])


def _tested(corpus: Corpus, alphabets: Alphabets, preset: Preset, folds: int, number: int) -> list[Floats]:
    return Fold(corpus, alphabets, number, folds).surprises(preset)


def _chunked(pieces: Sequence[Piece], preset: Preset, folds: int, number: int) -> list[Floats]:
    from forehear.offline.idyot import fold_surprises

    known = [piece for n, piece in enumerate(pieces) if n % folds != number]
    return fold_surprises(known, list(pieces[number::folds]), preset)
