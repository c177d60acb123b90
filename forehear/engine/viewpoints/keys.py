"""How likely each symbol is in each key. The running key estimate adds these up."""

import numpy as np

from forehear.engine import memory
from forehear.jit import Floats
from forehear.modes import ALPHABETS, Kind

KEYS = 24  # 12 * minor + tonic
PRIOR_EVENTS = 100


def spread(kind: Kind, profile: Floats) -> Floats:
    """From a profile [opening, minor, class] to probabilities [opening, key, symbol]."""
    return np.ascontiguousarray(profile[:, :, ALPHABETS[kind].degrees].reshape(2, KEYS, -1), dtype=np.float32)


def fit_profile(kind: Kind, events: Floats) -> Floats:
    """Probabilities [opening, minor, class], counted in each piece's stated key or else the one that fits it best."""
    classes = ALPHABETS[kind].degrees
    prior = np.full((2, 2, classes.max() + 1), 0.03)
    for minor, weights in enumerate(ALPHABETS[kind].key_weights):
        prior[:, minor, list(weights)] = list(weights.values())
    profile = prior = prior / prior.sum(axis=2, keepdims=True)
    if not len(events):
        return profile
    symbols, opening = events[:, memory.SYMBOL].astype(int), events[:, memory.PIECE_START].astype(int)
    piece = np.cumsum(opening) - 1
    heard = np.bincount(piece * classes.shape[1] + symbols, minlength=(piece[-1] + 1) * classes.shape[1])
    stated = (events[:, memory.TONIC] + 12 * events[:, memory.MINOR]).astype(int)
    for _ in range(3):
        best = (heard.reshape(-1, classes.shape[1]) @ np.log(spread(kind, profile)[0]).T).argmax(axis=1)
        minors, tonics = np.divmod(np.where(stated >= 0, stated, best[piece]), 12)
        cells = np.ravel_multi_index((opening, minors, classes[tonics, symbols]), prior.shape)
        counts = np.bincount(cells, minlength=prior.size).reshape(prior.shape) + PRIOR_EVENTS * prior
        profile = counts / counts.sum(axis=2, keepdims=True)
    return profile
