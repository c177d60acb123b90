"""What is known as an event begins. Viewpoints are tables over these fields.

A row depends only on the row before it and on the event's timing, so a whole corpus and a live stream fill their rows
with the same kernel. In every whole-number field, -1 means unknown.
"""

from typing import Any, NamedTuple

import numpy as np

from forehear.engine.memory import (
    BAR_LENGTH,
    DURATION,
    IOI,
    MINOR,
    ONSET,
    PHRASE,
    PIECE_START,
    POSITION,
    SYMBOL,
    TONIC,
    WEIGHT,
)
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import TICKS, Alphabets
from forehear.engine.viewpoints.keys import KEYS
from forehear.jit import Floats, Ints, Records, i64, inner_kernel, lean_kernel
from forehear.modes import ALPHABETS, RATIOS, Kind

# Fields that hold a symbol. `anchor` is the last one with a root or pitch, and `departed` the last before it whose root
# or pitch was another. The three `at_` fields are threads: the last event on a bar line, on a beat or opening a
# phrase, given only if this event is one too.
SYMBOL_FIELDS = (
    *("symbol", "anchor", "previous", "first", "departed", "highest", "lowest", "centre"),
    *("at_bar", "at_beat", "at_phrase"),
)
# Fields that count up from 0, with their sizes.
CLASS_FIELDS = {
    "beat": 64,  # sixteenths since the bar line
    "strength": 6,  # of that place, from 0 for the bar line
    "bar_number": 8,  # bars since the first, modulo 8
    "stride": len(RATIOS),  # this inter-onset interval against the last
    "pace": len(RATIOS),  # and against the recent ones
    "metre": 33,  # quavers in the bar
    "span": 33,  # sixteenths since the last event
    "tonic": 12,
    "minor": 2,
    "local_tonic": 12,
    "local_minor": 2,
    "repeats": 9,  # how many times running the last symbol came
    "age": 64,  # events before this one in the piece
}
KEY_FIELDS = ("tonic", "minor", "local_tonic", "local_minor")
ONSET_FIELDS = ("beat", "strength", "bar_number", "stride", "pace", "span", "at_bar", "at_beat")
# Fields that hold a place in one of the `Alphabets`.
ALPHABET_FIELDS = {
    "position": "positions",
    "bar": "bars",
    "duration": "durations",
    "ioi": "iois",
    "previous_position": "positions",
    "previous_bar": "bars",
    "previous_duration": "durations",
}
FIELDS = (*SYMBOL_FIELDS, *CLASS_FIELDS, *ALPHABET_FIELDS, "index", "bar_count")
ROW = np.dtype(
    [
        *((name, "i4") for name in FIELDS),
        *((name, "i4") for name in ("on_bar", "on_beat", "on_phrase", "last_bar", "last_beat", "last_phrase")),
        *(
            (name, "f8")
            for name in ("onset", "interval", "typical", "place", "length", "moved", "quarter", "mean", "weight")
        ),
        ("key_logs", "f4", (2, KEYS)),  # [LASTING or LOCAL, key]: the log probability of what was heard
    ],
    align=True,
)
LONGEST = 1 << 29
SIMULTANEOUS = 1e-6  # seconds
LASTING, LOCAL = range(2)
KEY_MEMORY = (0.99, 0.75)  # the share of its evidence that each estimate keeps from one event to the next
TIE = 1e-5  # sequenced rhythms land exactly between two classes, and rounding must not choose
_RATIO_EDGES = np.sqrt(RATIOS[1:] * RATIOS[:-1]) * (1 + TIE)


class Vocabulary(NamedTuple):
    """What `fill_contexts` needs of a style."""

    alphabets: Alphabets
    heights: Ints
    likelihood: Floats  # [opening, key, symbol]
    stated_key: bool  # whether to believe a key that comes with the music
    timed: bool

    @classmethod
    def of(cls, kind: Kind, alphabets: Alphabets, profile: Floats, stated_key: bool) -> "Vocabulary":
        """From a style's alphabets and its key profile, which `keys.fit_profile` gives."""
        symbols = ALPHABETS[kind]
        return cls(alphabets, symbols.heights, np.log(keys.spread(kind, profile)), stated_key, symbols.timed)


class Rows(NamedTuple):
    """One block of memory, by field name and by field number."""

    named: Records
    cells: Ints

    @classmethod
    def empty(cls, count: int) -> "Rows":
        """Room for the contexts of `count` events."""
        return cls.over(np.zeros(count, ROW))

    @classmethod
    def over(cls, named: Records) -> "Rows":
        """Both views of an array of `ROW`, with no copy."""
        return cls(named, named.view(np.int32).reshape(len(named), ROW.itemsize // 4))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must be one block too."""
        return Rows.over, (self.named,)

    @classmethod
    def of(cls, vocabulary: Vocabulary, events: Floats) -> "Rows":
        """The context of each of `events`, which have the columns of a `Memory`."""
        rows = cls.empty(len(events))
        fill_contexts(vocabulary, rows, 0, events)
        return rows


@inner_kernel
def _lookup(alphabet: Ints, quarters: float) -> int:
    ticks = round(min(quarters, 1e6) * TICKS)
    for place in range(len(alphabet)):
        if alphabet[place] == ticks:
            return place
    return -1


@inner_kernel
def _ratio_class(ratio: float) -> int:
    found = 0
    for edge in _RATIO_EDGES:
        found += ratio > edge
    return found


@inner_kernel
def _begin(row: Records) -> None:
    row.index = row.repeats = 0
    row.previous = row.first = row.anchor = row.departed = row.highest = row.lowest = row.centre = -1
    row.last_bar = row.last_beat = row.last_phrase = row.stride = row.pace = row.span = -1
    row.previous_position = row.previous_bar = row.previous_duration = -1
    row.interval = row.typical = row.moved = row.quarter = row.mean = 0.0
    row.bar_count = 16 - (row.place > 0)  # an upbeat comes before the first bar
    for key in range(KEYS):
        row.key_logs[LASTING, key] = row.key_logs[LOCAL, key] = 0.0


@inner_kernel
def _carry_symbols(vocabulary: Vocabulary, row: Records, last: Records) -> None:
    symbol, height = last.symbol, vocabulary.heights[last.symbol]
    opening = last.index == 0
    row.index = min(last.index + 1, LONGEST)
    row.previous, row.first = symbol, symbol if opening else last.first
    row.repeats = min(last.repeats + 1, 8) if symbol == last.previous else 1
    row.anchor = symbol if height >= 0 else last.anchor
    row.departed = last.anchor if last.anchor >= 0 and 0 <= height != vocabulary.heights[last.anchor] else last.departed
    row.highest, row.lowest = max(symbol, last.highest), symbol if opening else min(symbol, last.lowest)
    row.mean = last.mean + (symbol - last.mean) / min(row.index, 32)
    row.centre = row.first + round(row.mean - row.first + 1e-6)
    row.last_bar = symbol if last.on_bar else last.last_bar
    row.last_beat = symbol if last.on_beat else last.last_beat
    row.last_phrase = symbol if last.on_phrase else last.last_phrase
    row.previous_position, row.previous_bar, row.previous_duration = last.position, last.bar, last.duration
    for reach in range(2):
        for key in range(KEYS):
            heard = vocabulary.likelihood[i64(opening), key, symbol]
            row.key_logs[reach, key] = KEY_MEMORY[reach] * last.key_logs[reach, key] + heard


@inner_kernel
def _measure_time(row: Records, last: Records, timed: bool) -> None:
    row.interval, row.typical = row.onset - last.onset, last.typical
    row.stride = row.pace = row.span = -1
    if not timed or row.onset < 0 or last.onset < 0 or row.interval < SIMULTANEOUS:
        row.interval = 0.0
    else:
        if last.interval > 0:
            row.stride = _ratio_class(row.interval / last.interval)
        if last.typical > 0:
            row.pace = _ratio_class(row.interval / last.typical)
            row.typical *= min(max(row.interval / last.typical, 0.25), 4.0) ** (1 / min(row.index, 12))
        else:
            row.typical = row.interval
    row.bar_count, row.moved, row.quarter = last.bar_count, 0.0, last.quarter
    if row.place >= 0 and last.place >= 0:
        bars = i64(row.place <= last.place)
        if last.quarter > 0:  # a rest may skip whole bars
            bars = max(
                bars, round(min((row.interval / last.quarter - row.place + last.place) / last.length - TIE, 64.0))
            )
        row.moved = row.place - last.place + bars * last.length
        row.bar_count = (last.bar_count + bars) % LONGEST
        row.span = min(max(round(4 * row.moved), 0), 32)
        row.quarter = row.interval / row.moved if row.moved > 0 else 0.0


@inner_kernel
def _place_in_bar(row: Records) -> None:
    row.beat = row.strength = row.metre = -1
    row.on_bar = row.on_beat = 0
    if row.place < 0:
        return
    ticks, bar = round(row.place * TICKS), max(round(row.length * TICKS), 1)
    row.beat, row.metre = min(round(4 * row.place), 63), min(round(2 * row.length), 32)
    row.on_bar, row.on_beat = ticks == 0, ticks % (TICKS if bar % TICKS == 0 else TICKS // 2) == 0
    finer = (ticks % TICKS != 0) + i64(ticks % (TICKS // 2) != 0) + i64(ticks % (TICKS // 4) != 0)
    row.strength = 0 if ticks == 0 else 1 if 2 * ticks == bar else 2 + finer


@inner_kernel
def _likeliest_key(vocabulary: Vocabulary, row: Records, reach: int) -> int:
    """Ties go to the key nearest above the last root, so that transposed music gets the transposed answer."""
    if row.anchor < 0:
        return -1
    best = start = vocabulary.heights[row.anchor] % 12
    for step in range(KEYS):
        key = step // 12 * 12 + (start + step) % 12
        if row.key_logs[reach, key] > row.key_logs[reach, best] + 1e-3:
            best = key
    return best


@lean_kernel
def fill_contexts(vocabulary: Vocabulary, rows: Rows, first: int, events: Floats) -> None:
    """Fill a row for each event, from row `first` on. `events` has the columns of a `Memory`."""
    alphabets = vocabulary.alphabets
    for offset in range(len(events)):
        event, row = events[offset], rows.named[first + offset]
        row.symbol, row.onset, row.place, row.length = event[SYMBOL], event[ONSET], event[POSITION], event[BAR_LENGTH]
        row.position, row.bar = _lookup(alphabets.positions, row.place), _lookup(alphabets.bars, row.length)
        row.duration, row.ioi = _lookup(alphabets.durations, event[DURATION]), _lookup(alphabets.iois, event[IOI])
        row.weight = event[WEIGHT] if event[WEIGHT] >= 0 else 1.0
        if event[PIECE_START]:
            _begin(row)
        else:
            _carry_symbols(vocabulary, row, rows.named[first + offset - 1])
            _measure_time(row, rows.named[first + offset - 1], vocabulary.timed)
        _place_in_bar(row)
        row.age, row.bar_number = min(row.index, 63), row.bar_count % 8 if row.place >= 0 else -1
        row.on_phrase = event[PHRASE] > 0
        row.at_bar = row.last_bar if row.on_bar else -1
        row.at_beat = row.last_beat if row.on_beat else -1
        row.at_phrase = row.last_phrase if row.on_phrase else -1
        key, local = _likeliest_key(vocabulary, row, i64(LASTING)), _likeliest_key(vocabulary, row, i64(LOCAL))
        if vocabulary.stated_key and event[TONIC] >= 0:
            key = i64(event[TONIC] + 12 * event[MINOR])
        row.tonic, row.minor = (key % 12, key // 12) if key >= 0 else (-1, -1)
        row.local_tonic, row.local_minor = (local % 12, local // 12) if local >= 0 else (-1, -1)
