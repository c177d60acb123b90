"""What the long-term memory has learned live, in the form in which it is kept between runs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.signals import Key
from forehear.symbols import Mode

COLUMNS = (
    "piece_start",
    "symbol",
    "onset",
    "position",
    "bar_length",
    "tonic",
    "minor",
    "duration",
    "ioi",
    "phrase",
    "weight",
)
PIECE_START, SYMBOL, ONSET, POSITION, BAR_LENGTH, TONIC, MINOR, DURATION, IOI, PHRASE, WEIGHT = range(len(COLUMNS))


class KeyHearer(Protocol):
    """Finds the key of symbols, one at a time."""

    def reset(self) -> None: ...
    def hear(self, symbol: int, is_note: bool, t: float) -> Key: ...


@dataclass(frozen=True)
class Memory:
    """The events themselves, oldest first, so that any style and any later release can learn them again.

    `events` has a row for each event and the `COLUMNS` above, with -1 for what was unknown. The onset is in
    seconds and other times in quarter notes. The duration, the inter-onset interval and the phrase are known
    only for written music. The weight, up to 1, is how surely a played event was heard.
    `heard` counts the events that a stream has added since it began, of which the earliest may be gone from `events`.
    """

    mode: Mode
    events: NDArray[np.float64]
    heard: int = 0

    def latest(self, budget: int) -> "Memory":
        """All that a predictor would keep of it. That forgets a whole `budget` at a time, and holds two at most."""
        forgotten = (-(-len(self.events) // budget) - 2) * budget
        if forgotten <= 0:
            return self
        events = self.events[forgotten:].copy()
        events[0, PIECE_START] = 1
        return Memory(self.mode, events)

    def with_keys(self, keys: KeyHearer) -> "Memory":
        """Version 1, which alone has no weights, kept no heard keys. Each event gets the one heard before it."""
        events, key = self.events.copy(), None
        for event in events:
            if event[PIECE_START]:
                keys.reset()
                key = None
            if event[TONIC] < 0 and event[WEIGHT] < 0:
                event[TONIC], event[MINOR] = key or (-1, -1)
                key = keys.hear(int(event[SYMBOL]), self.mode == "melody", float(event[ONSET]))
        keys.reset()
        return Memory(self.mode, events)


MOST_QUARTERS = 1024


def widened(events: NDArray[np.float64]) -> NDArray[np.float64]:
    """A stored table with every column, since version 1 had no weights."""
    return np.c_[events, np.full(len(events), -1.0)] if events.shape[1:] == (WEIGHT,) else events


def check_events(events: NDArray[np.floating], symbols: int) -> None:
    """Kernels index tables by these values unchecked, so whatever comes from a file passes here first."""
    if events.ndim != 2 or events.shape[1] != len(COLUMNS) or not np.isfinite(events).all():
        raise InputError("its table of events is malformed")
    position, length, tonic = events[:, POSITION], events[:, BAR_LENGTH], events[:, TONIC]
    sound = {
        "a symbol": np.isin(events[:, SYMBOL], np.arange(symbols)),
        "a key": (tonic == -1) | (np.isin(tonic, np.arange(12)) & np.isin(events[:, MINOR], (0, 1))),
        "a place in the bar": (position < 0) | ((length > 0) & (np.maximum(position, length) <= MOST_QUARTERS)),
        "a weight": events[:, WEIGHT] <= 1,
        "the first event": events[:1, PIECE_START] == 1,
    }
    for what, right in sound.items():
        if not right.all():
            raise InputError(f"{what} is out of range, at event {int(right.argmin()) + 1}")
