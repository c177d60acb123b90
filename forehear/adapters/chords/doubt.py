"""How surely a chord was heard, and what else it may have been."""

import numpy as np

from forehear.jit import Floats
from forehear.signals import Doubt

K = {"alpha": 0.0, "clip": 4.0, "eager": 0.0, "temp": 1.0, "stay": 0.0, "least": 1e-3, "hold": 0.0}


def doubt_of(scores: Floats, chord: int, last: int | None, stayed: float) -> tuple[float, Doubt]:
    """The confidence in `chord`, and its doubt. `scores` are log probabilities, and `last` is the chord before."""
    likely = np.flatnonzero(scores > scores[chord] + np.log(K["least"]))
    chances = np.exp((scores[likely] - scores[chord]) / K["temp"]).tolist()
    total = sum(chances)
    weights = {symbol: chance / total for symbol, chance in zip(likely.tolist(), chances, strict=True)}
    confidence, unchanged = weights[chord], weights.pop(last, 0.0)  # type: ignore[arg-type]
    late = K["stay"] * stayed * (last is not None) * (stayed > K["least"])
    return confidence, Doubt(
        tuple(weights), tuple((1 - late) * w for w in weights.values()), unchanged + (1 - unchanged) * late
    )
