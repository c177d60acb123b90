"""One PPM memory over plain integers."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from forehear.engine.ppm import automaton
from forehear.engine.ppm.automaton import Automaton
from forehear.engine.ppm.smoothing import ESCAPES, UNSEEN, Blend, Rule, blend
from forehear.errors import InputError
from forehear.jit import Floats, Ints, fixed, i64, inner_kernel, lean_kernel

MOST_SYMBOLS = 1 << 24
MOST_EVENTS = 1 << 28


class PPM:
    """Prediction by partial match over the symbols 0 to `size` - 1, equal to Lisp IDyOM's.

    `order` bounds the context; None is PPM*. The memory is never pruned, and takes about 100 bytes an event.

    >>> m = PPM(3)
    >>> surprise, entropy = m.score([0, 1, 2, 0, 1, 2, 0, 1])
    >>> int(m.predict().argmax())
    2
    """

    def __init__(
        self,
        size: int,
        escape: str = "C",
        order: int | None = None,
        update_exclusion: bool = False,
        interpolated: bool = True,
        exclusion: bool = True,
    ) -> None:
        self.size = checked_size(size)
        if str(escape).upper() not in ESCAPES:
            raise InputError(f"escape must be one of {', '.join(ESCAPES)}, not {escape!r}")
        if order is not None and (not isinstance(order, Integral) or order < 0):
            raise InputError(f"order must be None or a whole number from 0 up, not {order!r}")
        self._rule = Rule.of(escape.upper(), order, update_exclusion, interpolated, exclusion)
        self._work = Blend.of(self.size, UNSEEN)
        self._learned, self._room = 0, 1024
        self._pool = Automaton.empty(1, self._room)
        self._learning = True

    def predict(self) -> Floats:
        """The distribution of the next symbol."""
        distribution = np.empty(self.size)
        _predict(self._pool, self._rule, self._work, distribution)
        return distribution

    def learn(self, symbol: int) -> None:
        """Hear one symbol and count it."""
        self._prepare(True, 1)
        _hear_one(self._pool, checked_symbol(symbol, self.size), self._rule.bound, True)

    def hear(self, symbol: int) -> None:
        """Take one symbol as context without counting it, as a static long-term memory does.

        Changing between `learn` and `hear` ends the sequence.
        """
        self._prepare(False, 0)
        _hear_one(self._pool, checked_symbol(symbol, self.size), self._rule.bound, False)

    def score(self, symbols: ArrayLike, *, learn: bool = True) -> tuple[Floats, Floats]:
        """Score, then learn, each symbol in turn. Gives their surprise and the entropy before each, in bits."""
        values = checked_symbols(symbols, self.size)
        self._prepare(learn, len(values) if learn else 0)
        surprise, entropy = np.empty(len(values)), np.empty(len(values))
        _score(self._pool, self._rule, self._work, values, bool(learn), surprise, entropy)
        return surprise, entropy

    def end(self) -> None:
        """Close the sequence: no context reaches across to the next."""
        _end(self._pool)

    def reset(self) -> None:
        """Forget everything, as a short-term memory does between pieces."""
        automaton.clear(self._pool)
        self._learned = 0

    def _prepare(self, learning: bool, events: int) -> None:
        if learning != self._learning:
            self.end()
            self._learning = learning
        if self._learned + events > self._room:
            if self._learned + events > MOST_EVENTS:
                raise InputError(f"a PPM holds at most {MOST_EVENTS:,} events")
            self._room = min(2 * self._learned + events, MOST_EVENTS)
            self._pool = self._pool.with_room(self._room - self._learned)
        self._learned += events


def checked_size(size: int) -> int:
    """The size of an alphabet as an int. Raises `InputError` if it is not a usable one."""
    if not isinstance(size, Integral) or not 1 <= size <= MOST_SYMBOLS:
        raise InputError(f"size must be a whole number from 1 to {MOST_SYMBOLS:,}, not {size!r}")
    return int(size)


def checked_symbol(symbol: int, size: int) -> int:
    """The symbol as an int. Raises `InputError` unless it is from 0 to `size` - 1."""
    if not isinstance(symbol, int | np.integer) or not 0 <= symbol < size:
        raise InputError(f"a symbol must be a whole number from 0 to {size - 1}, not {symbol!r}")
    return int(symbol)


def checked_symbols(symbols: ArrayLike, size: int) -> Ints:
    """The symbols as a flat int64 array. Raises `InputError` unless all are from 0 to `size` - 1."""
    values = np.asarray(symbols)
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise InputError("symbols must be a flat sequence of whole numbers")
    values = values.astype(np.int64, order="C")
    if (place := _first_outside(values, size)) >= 0:
        checked_symbol(int(values[place]), size)
    return values


@lean_kernel
def _first_outside(values: Ints, size: int) -> int:
    for n in range(len(values)):
        if not 0 <= values[n] < size:
            return n
    return -1


@inner_kernel
def _take(work: Blend, n: int) -> float:
    """The score of the nth symbol seen, leaving the working space ready for the next prediction."""
    value = work.values[n]
    score = work.score[value]
    work.score[value], work.status[value] = 0.0, UNSEEN
    return score


@fixed
@lean_kernel
def _predict(pool: Automaton, rule: Rule, work: Blend, distribution: Floats) -> None:
    size = len(distribution)
    base, kinds = blend(pool, i64(0), size, rule, work)
    total = base * (size - kinds)
    for n in range(kinds):
        total += work.score[work.values[n]]
    for value in range(size):
        distribution[value] = base / total
    for n in range(kinds):
        distribution[work.values[n]] = _take(work, n) / total


@lean_kernel
def _hear(pool: Automaton, value: int, bound: int, learning: bool) -> None:
    if learning:
        automaton.learn(pool, i64(0), value, bound)
    else:
        automaton.follow(pool, i64(0), value, bound)


@fixed
@lean_kernel
def _score(
    pool: Automaton, rule: Rule, work: Blend, values: Ints, learning: bool, surprise: Floats, entropy: Floats
) -> None:
    size = len(work.score)
    for event, value in enumerate(values):
        base, kinds = blend(pool, i64(0), size, rule, work)
        own = base if work.status[value] == UNSEEN else work.score[value]
        total = base * (size - kinds)
        weighted = total * math.log(base)
        for n in range(kinds):
            score = _take(work, n)
            total += score
            weighted += score * math.log(score)
        surprise[event] = math.log2(total / own)
        entropy[event] = max(math.log2(total) - weighted / total / math.log(2), 0.0)
        _hear(pool, value, rule.bound, learning)


_hear_one, _end = fixed(_hear), fixed(automaton.end)
