"""Where a surprise stands among a stream's recent ones."""

from bisect import bisect_left, insort
from collections import deque

RECENT = 300  # events
NOTABLE = 2.0  # bits. Below this a rank is held down in proportion, so that nothing expected ranks high.
LEVEL_WEIGHT = 2  # events that the level counts for, which steadies the first few ranks


class Rank:
    """
    >>> rank = Rank()
    >>> [round(rank.step(bits, level=0.5), 2) for bits in (4, 6, 5, 0.2)]
    [0.5, 0.67, 0.5, 0.1]
    """

    def __init__(self) -> None:
        self._recent: deque[float] = deque()
        self._sorted: list[float] = []

    def step(self, surprise: float, level: float) -> float:
        """From 0 to 1. The surprise is then counted among the recent ones."""
        place = (bisect_left(self._sorted, surprise) + LEVEL_WEIGHT * level) / (len(self._sorted) + LEVEL_WEIGHT)
        self._recent.append(surprise)
        insort(self._sorted, surprise)
        if len(self._recent) > RECENT:
            del self._sorted[bisect_left(self._sorted, self._recent.popleft())]
        return min(place, surprise / NOTABLE)
