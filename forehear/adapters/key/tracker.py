"""From the network's view of the key at each step to one that holds until the music has plainly left it."""

import math

import numpy as np

from forehear.jit import Floats, fixed, lean_kernel
from forehear.signals import Key

KEYS = 24  # 12 * minor + tonic
ENOUGH = 1.0  # nat-seconds for which another key must have been the likelier
LOYALTY, MOST_NEEDED = 0.04, 10.0  # more for each second that the key has held, up to a limit
LEAST_ODDS, MOST_ODDS = 0.7, 4.0  # nats between which the odds count, so that neither a near tie nor one chord decides
SETTLING = 8.0  # seconds at the start of a piece, over which what is enough grows from nothing
LONGEST_STEP = 1.0  # seconds


@fixed
@lean_kernel
def _gather(scores: Floats, held: int, seconds: float, least: float, evidence: Floats) -> int:
    """Add to each key's evidence against the one that is held (Page's CUSUM), and give the key with the most."""
    best, own = held, scores[2 * (held % 12) + held // 12]
    for key in range(KEYS):
        odds = scores[2 * (key % 12) + key // 12] - own
        evidence[key] = max(evidence[key] + seconds * (min(odds, MOST_ODDS + 0.01 * odds) - least), 0.0)
        if evidence[key] > evidence[best]:
            best = key
    return best


class KeyTracker:
    """Holds a key through a passing ii-V."""

    def __init__(self) -> None:
        self._evidence = np.zeros(KEYS)
        self.reset()

    def reset(self) -> None:
        self.key = Key(0, False)
        self._evidence.fill(0)
        self._began = self._changed = self._latest = -math.inf

    def hear(self, t: float, scores: Floats) -> None:
        """`scores` are log odds, for each tonic of major and then of minor."""
        if self._began == -math.inf:
            self._began = self._changed = t
        seconds, self._latest = min(t - self._latest, LONGEST_STEP), t
        settled = min((t - self._began) / SETTLING, 1.0)
        best = _gather(scores, self.key.tonic + 12 * self.key.minor, seconds, settled * LEAST_ODDS, self._evidence)
        needed = min(ENOUGH + LOYALTY * (t - self._changed), MOST_NEEDED)
        if self._evidence[best] > settled * needed:
            self.key, self._changed = Key(best % 12, best >= 12), t
            self._evidence.fill(0)

    def warm(self) -> None:
        _gather(np.zeros(KEYS, np.float32), 0, 0.0, 0.0, np.zeros(KEYS))
