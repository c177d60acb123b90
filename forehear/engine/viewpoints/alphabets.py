"""The values that a predictor can tell apart."""

from typing import NamedTuple

import numpy as np

from forehear.engine import memory
from forehear.jit import Floats, Ints
from forehear.modes import ALPHABETS, Kind
from forehear.symbols import NO_CHORD

TICKS = 96  # to a quarter note
MOST_LENGTHS = 512


class Alphabets(NamedTuple):
    """Each array is sorted. Lengths are in ticks, and are those of the training music."""

    symbols: Ints  # the ones that can be predicted
    positions: Ints
    bars: Ints
    durations: Ints
    iois: Ints

    @classmethod
    def of(cls, kind: Kind, events: Floats, *, every_symbol: bool) -> "Alphabets":
        """As in IDyOM, from the whole corpus; for chords, each root heard with each type heard."""
        symbols = np.unique(events[:, memory.SYMBOL]).astype(np.int64)
        if every_symbol:
            symbols = np.arange(len(ALPHABETS[kind]))
        elif ALPHABETS[kind].circular:
            roots, types = np.divmod(symbols[symbols != NO_CHORD], 12)
            symbols = np.union1d(np.add.outer(12 * np.unique(roots), np.unique(types)), symbols)
        columns = memory.POSITION, memory.BAR_LENGTH, memory.DURATION, memory.IOI
        return cls(symbols, *(_commonest(events[:, column]) for column in columns))


def _commonest(quarters: Floats) -> Ints:
    ticks, counts = np.unique(np.rint(quarters[quarters >= 0] * TICKS).astype(np.int64), return_counts=True)
    return np.sort(ticks[np.argsort(-counts, kind="stable")[:MOST_LENGTHS]])
