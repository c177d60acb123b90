"""From an automaton's counts to probabilities, as Lisp IDyOM blends them (Pearce and Wiggins 2004)."""

from typing import NamedTuple

import numpy as np

from forehear.engine.ppm.automaton import UNBOUNDED, Automaton, shortest_alike
from forehear.engine.ppm.link_cut import NONE, splay
from forehear.jit import Floats, Ints, i64, inner_kernel

# For each escape method: what is taken from each count, then the escape mass as a constant, a share for each
# continuation and a share for each continuation seen once.
ESCAPES = {
    "A": (0.0, 1.0, 0.0, 0.0),
    "B": (1.0, 0.0, 1.0, 0.0),
    "C": (0.0, 0.0, 1.0, 0.0),
    "D": (0.5, 0.0, 0.5, 0.0),
    "X": (0.0, 1.0, 0.0, 1.0),
}
# Without exclusion every order takes its share, and a long match would leave other symbols exactly nothing.
LEAST_CARRY = 2.0**-100
OUTSIDE, UNSEEN, SEEN = 0, 1, 2


class Rule(NamedTuple):
    """One variant of PPM: a row of `ESCAPES`, the order bound, and how the orders are blended."""

    discount: float
    escape_constant: float
    escape_each: float
    escape_once: float
    bound: int
    update_exclusion: bool
    interpolated: bool
    exclusion: bool

    @classmethod
    def of(cls, escape: str, order: int | None, update_exclusion: bool, interpolated: bool, exclusion: bool) -> "Rule":
        """From the letter of an escape method and an order bound, where None is PPM*."""
        bound = UNBOUNDED if order is None else min(int(order), UNBOUNDED - 1)
        return cls(*ESCAPES[escape], bound, bool(update_exclusion), bool(interpolated), bool(exclusion))


class Blend(NamedTuple):
    """Working space. On entry each value of the alphabet is UNSEEN with a score of 0, and all others are OUTSIDE."""

    status: Ints
    score: Floats
    values: Ints  # the continuations of one order, and their counts
    counts: Floats

    @classmethod
    def of(cls, size: int, status: int) -> "Blend":
        """For an alphabet of `size`, with every value given this `status`."""
        return cls(np.full(size, status, np.int8), np.zeros(size), np.zeros(size, np.uint32), np.zeros(size))


@inner_kernel
def _start(pool: Automaton, memory: int, bound: int) -> tuple[int, int, bool]:
    """The state and order at which blending begins, and whether a longer context is known."""
    states, cursor = pool.states, pool.cursors[memory]
    node, longest = i64(cursor.state), i64(cursor.length)
    while states[node].degree == 0 and node != memory:
        node = states[node].link
        longest = states[node].length
    order = min(longest, bound)
    if node != memory:
        if bound == UNBOUNDED and states[node].degree == 1:
            node = shortest_alike(states, node)
            order = states[states[node].link].length + 1
        elif order <= states[states[node].link].length:
            node = states[node].link
    return node, order, order < longest


@inner_kernel
def _blend_order(
    pool: Automaton, node: int, order: int, full: bool, carry: float, rule: Rule, work: Blend
) -> tuple[float, int]:
    """Add one order's share to the scores. Gives its weight and how many continuations it has."""
    kinds, once, total = 0, 0, 0.0
    edge = pool.states[node].edge
    while edge != NONE:
        value, target = np.uint32(pool.edges[edge].value), np.uint32(pool.edges[edge].target)
        edge = pool.edges[edge].next
        if work.status[value] == OUTSIDE:
            continue
        state = pool.states[target]
        if full:
            if state.deep:
                splay(pool.states, i64(target))
            count = state.count
        else:
            count = state.arrivals if state.length == order + 1 else 1
        adjusted = count - rule.discount
        fresh = work.status[value] == UNSEEN
        work.status[value] = SEEN
        total += adjusted * (fresh | (not rule.exclusion))
        work.values[kinds], work.counts[kinds] = value, adjusted * (fresh | rule.interpolated)
        kinds += 1
        once += count == 1
    if total == 0:
        return 0.0, kinds
    share = 1 / (total + rule.escape_constant + rule.escape_each * kinds + rule.escape_once * once)
    for n in range(kinds):
        work.score[work.values[n]] += carry * share * work.counts[n]
    return total * share, kinds


@inner_kernel
def blend(pool: Automaton, memory: int, size: int, rule: Rule, work: Blend) -> tuple[float, int]:
    """Score the next symbol over an alphabet of `size`.

    Gives the score of a symbol never seen, and how many were seen: those come first in `work.values` and have their
    scores in `work.score`. The scores are not normalised.
    """
    states = pool.states
    node, order, shortened = _start(pool, memory, rule.bound)
    full, carry = shortened or not rule.update_exclusion, 1.0
    while True:
        weight, kinds = _blend_order(pool, node, order, full, carry, rule, work)
        carry = max(carry * (1 - weight), LEAST_CARRY)
        if node == memory:
            break
        link = i64(states[node].link)
        if rule.exclusion or carry == LEAST_CARRY:
            # Orders that bring no new continuation have nothing left to share.
            node = i64(states[shortest_alike(states, node)].link)
            order = states[node].length
        elif weight == 0 or order - 1 == states[link].length:
            node, order = link, states[link].length
        else:
            order -= 1
        full = not rule.update_exclusion
    base = carry / (size + 1 - kinds if rule.exclusion else size)
    for n in range(kinds):
        if rule.interpolated or work.score[work.values[n]] == 0:
            work.score[work.values[n]] += base
    return base, kinds
