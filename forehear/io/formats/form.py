"""A written chart's bars in the order in which they are played: repeats, endings, D.C., D.S., codas and Fine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from forehear.errors import InputError
from forehear.io.formats.common import MOST_BEATS, MOST_EVENTS, make_piece, quarter_of
from forehear.piece import Piece
from forehear.symbols import NO_CHORD

MOST_BARS = 200_000  # once unfolded
LONGEST_SECTION = 256  # bars searched for the next ending
# In place of a symbol: the chord before goes on, or is played again.
HOLD, AGAIN = -1, -2

DIRECTION = re.compile(
    r"D(?:\.|\. (?=.\.)|(?=. al))(?P<back>[CS])\b\.?"
    r"(?: al\.? (?:(?P<until>coda|fine)|(?P<nth>[1-9])(?:st|nd|rd|th)?\.? end(?:ing)?\.?))?"
    r"|(?P<fine>fine)",
    re.IGNORECASE,
)


class Jump(NamedTuple):
    """A D.C. or D.S. `until` is "coda", "fine" or empty, and `ending` is the one to take, or 0."""

    to_segno: bool
    until: str
    ending: int


@dataclass(slots=True)
class Measure:
    """One written bar, with the signs that say where to go from it."""

    slots: list[tuple[float, int]] = field(default_factory=list)  # (share of the bar that has gone, symbol)
    length: float | None = None  # quarter notes
    bpm: float | None = None  # where it is not that of the whole piece
    key: tuple[int, bool | None] | None = None  # the same
    section: bool = False
    opens: bool = False
    times: int = 0  # how often the repeat that closes here is played
    ending: int = 0
    segno: bool = False
    coda_after: bool = False
    fine: bool = False
    jump: Jump | None = None

    def direct(self, direction: re.Match[str]) -> None:
        """Obey a match of `DIRECTION`."""
        if direction["fine"]:
            self.fine = True
        else:
            until = (direction["until"] or "").lower()
            self.jump = Jump(direction["back"] in "Ss", until, int(direction["nth"] or 0))


def evenly(symbols: list[int]) -> list[tuple[float, int]]:
    """Holds take their share and are left out, so that unfolding costs no more than the events that it gives."""
    return [(place / len(symbols), symbol) for place, symbol in enumerate(symbols) if symbol != HOLD]


def bar_length(signature: str) -> float:
    """The quarter notes in a bar of a time signature such as "6/8", "3 4" or "C"."""
    text = {"c": "4/4", "c|": "2/2"}.get(signature.strip().lower(), signature.strip())
    parts = re.fullmatch(r"([0-9]{1,2})(?: */ *|\s+)(1|2|4|8|16|32)", text)
    if not parts or not 1 <= int(parts[1]) <= MOST_BEATS:
        raise InputError(f"cannot read the time signature {signature[:40]!r}: write it like 3/4")
    return 4 * int(parts[1]) / int(parts[2])


def unfold(bars: list[Measure]) -> Iterator[Measure]:
    """On the way back from a D.C. or D.S., repeats are not taken and the last ending is."""
    place, start, turn, in_ending = 0, 0, 1, False
    back: _Return | None = None
    jumped = False
    for _ in range(MOST_BARS):
        if place >= len(bars):
            return
        bar = bars[place]
        if place != start and not bar.ending and (bar.opens or (bar.section and in_ending)):
            start, turn, in_ending = place, 1, False
        if bar.ending:
            chosen = back.ending(place) if back else _ending(bars, place, turn)
            in_ending = chosen < len(bars) and bars[chosen].ending > 0
            if not in_ending:
                place, start, turn = chosen, chosen, 1
                continue
            place, bar = chosen, bars[chosen]
        yield bar
        if back and place == back.leave:
            place, start, turn, in_ending, back = back.resume, back.resume, 1, False, None
        elif bar.times and not back and (turn < bar.times or (in_ending and bar.times == 2)):
            place, turn, in_ending = start, turn + 1, False
        elif bar.jump and not jumped:
            back, jumped = _Return(bars, place, bar.jump), True
            place = back.start
        else:
            place += 1
            if bar.times:
                start, turn, in_ending = place, 1, False
            if back and place > back.origin:
                back = None
    raise InputError(f"is longer than {MOST_BARS:,} bars with its repeats")


def _endings(bars: list[Measure], place: int) -> list[int]:
    """Where the ending at `place` and its later alternatives start."""
    found = [place]
    for later, bar in enumerate(bars[place + 1 : place + LONGEST_SECTION], place + 1):
        if bar.ending > bars[found[-1]].ending:
            found.append(later)
        elif bar.ending:
            break
    return found


def _ending(bars: list[Measure], place: int, turn: int) -> int:
    """The ending for this turn. With none written, the last one that repeats serves until the count is played out."""
    found = _endings(bars, place)
    close = next((n for n in range(place, min(len(bars), place + LONGEST_SECTION)) if bars[n].times), None)
    if close is None:
        return place
    if bars[close].times > 2 and len(found) <= 2:
        turn = 1 if turn < bars[close].times else 2
    return next((n for n in found if bars[n].ending == turn), max(close + 1, found[-1]))


class _Return:
    """The way through after a D.C. or D.S.: from `start` until the bar `leave`, and then on from `resume`."""

    def __init__(self, bars: list[Measure], origin: int, jump: Jump) -> None:
        self.bars, self.origin, self.wanted = bars, origin, jump.ending
        segnos = [n for n, bar in enumerate(bars[: origin + 1]) if bar.segno]
        if jump.to_segno and not segnos:
            raise InputError(f"bar {origin + 1} says D.S., and no segno comes before it")
        self.start = segnos[0] if jump.to_segno else 0
        codas = [n for n, bar in enumerate(bars) if bar.coda_after and n >= self.start]
        fines = [n for n, bar in enumerate(bars) if bar.fine and n >= self.start]
        self.leave, self.resume = -1, len(bars)
        if codas and jump.until == "coda":
            self.leave, self.resume = codas[0], (codas[-1] if codas[-1] > origin + 1 else origin) + 1
        elif fines:
            self.leave = fines[0]

    def ending(self, place: int) -> int:
        found = _endings(self.bars, place)
        wanted = [n for n in found if self.bars[n].ending == self.wanted]
        last = self.leave if self.leave >= place else self.origin
        return wanted[0] if wanted else max((n for n in found if n <= last), default=place)


def moved_key(key: tuple[int, bool | None] | None, semitones: int) -> tuple[int, bool | None] | None:
    """The key of chords that are transposed, if it is known."""
    return key and ((key[0] + semitones) % 12, key[1])


def piece_of(
    name: str, bars: list[Measure], key: tuple[int, bool | None] | None = None, bpm: float | None = None
) -> Piece:
    """Each written chord is an event, and so is one that is held into a new bar (Hedges 2017, 4.6.2)."""
    quarter = quarter_of(bpm)
    symbols: list[int] = []
    onsets, positions, lengths, starts, keys, now = [], [], [], [], [], 0.0
    for bar in unfold(bars):
        seconds = (bar.length or 4) * (quarter_of(bar.bpm) if bar.bpm else quarter)
        for share, symbol in bar.slots if bar.slots and not bar.slots[0][0] else [(0, HOLD), *bar.slots]:
            if symbol == HOLD and not symbols:
                continue
            symbols.append(symbol if symbol >= 0 else symbols[-1] if symbols else NO_CHORD)
            onsets.append(now + share * seconds)
            positions.append(share * (bar.length or 0))
            lengths.append(bar.length)
            starts.append(bar.section and not share)
            keys.append(bar.key)
        if len(symbols) > MOST_EVENTS:
            raise InputError(f"has more than {MOST_EVENTS:,} chords with its repeats")
        now += seconds
    metred = bool(lengths) and None not in lengths
    return make_piece(
        name,
        "chords",
        symbols,
        onsets,
        [*onsets[1:], now][: len(onsets)],
        positions=positions if metred else None,
        bar_lengths=[length or 0 for length in lengths],
        quarter=quarter if metred or bpm else None,
        key=key,
        phrase_starts=[True, *starts[1:]] if any(starts) else None,
        keys=keys,
    )
