"""Suffix automata in flat arrays: every context heard so far, with what followed it.

A state stands for the contexts that have always ended at the same places, which therefore have equal counts: those of
more than `length` of its `link`, up to its own `length`. Several memories share one pool, and state n is the root of
memory n.
"""

from typing import NamedTuple

import numpy as np

from forehear.engine.ppm.link_cut import NONE, SHALLOW, count_chain, share_count
from forehear.jit import Ints, Records, i64, inner_kernel, lean_kernel

UNBOUNDED = 1 << 30

STATE = np.dtype(
    [
        ("length", "i4"),
        ("link", "i4"),
        ("edge", "i4"),  # the first of a list
        ("degree", "i4"),  # continuations, the end of a sequence included
        ("count", "i4"),  # see link_cut.py, which also owns up, left, right and deep
        ("arrivals", "i4"),  # the update-excluded count of the longest context: its distinct predecessors and openings
        ("jump", "i4"),  # a shortcut along the suffix links
        ("up", "i4"),
        ("left", "i4"),
        ("right", "i4"),
        ("deep", "?"),
        ("ended", "?"),
    ],
    align=True,
)
EDGE = np.dtype([("value", "i4"), ("target", "i4"), ("next", "i4")], align=True)
# `tip` holds the whole sequence being learned. `state` holds its last `length` symbols, as many as prediction needs.
CURSOR = np.dtype([("tip", "i4"), ("state", "i4"), ("length", "i4")], align=True)
STATES, EDGES, EVENTS = range(3)


class Automaton(NamedTuple):
    """A pool of states and edges, with a cursor for each memory that shares it."""

    states: Records
    edges: Records
    cursors: Records
    used: Ints  # how many STATES and EDGES are in use, and how many EVENTS were learned

    @classmethod
    def empty(cls, memories: int, events: int) -> "Automaton":
        """With room for `events` in each memory."""
        none = cls(np.empty(memories, STATE), np.empty(0, EDGE), np.empty(memories, CURSOR), np.zeros(3, np.int64))
        clear(none)
        return none.with_room(events)

    def with_room(self, events: int) -> "Automaton":
        """A copy that can learn `events` more in each memory, however they fall."""
        states, edges, learned = self.used.tolist()
        # n symbols need at most 2n states and 3n edges (Blumer et al. 1987).
        total = learned + events * len(self.cursors)
        larger = Automaton(
            np.empty(2 * total + len(self.cursors), STATE),
            np.empty(3 * total, EDGE),
            self.cursors.copy(),
            self.used.copy(),
        )
        larger.states[:states].view(np.uint8)[:] = self.states[:states].view(np.uint8)  # records copy field by field
        larger.edges[:edges].view(np.uint8)[:] = self.edges[:edges].view(np.uint8)
        return larger


@inner_kernel
def _new_state(pool: Automaton, length: int) -> int:
    node = pool.used[STATES]
    pool.used[STATES] += 1
    state = pool.states[node]
    state.length, state.jump = length, node
    state.link = state.edge = state.up = state.left = state.right = NONE
    state.degree = state.count = state.arrivals = 0
    state.deep = state.ended = False
    return node


@inner_kernel
def _add_edge(pool: Automaton, node: int, value: int, target: int) -> None:
    edge, state = pool.edges[pool.used[EDGES]], pool.states[node]
    edge.value, edge.target, edge.next = value, target, state.edge
    state.edge = pool.used[EDGES]
    state.degree += 1
    pool.used[EDGES] += 1


@inner_kernel
def _find_edge(pool: Automaton, node: int, value: int) -> int:
    edge = pool.states[node].edge
    while edge != NONE and pool.edges[edge].value != value:
        edge = pool.edges[edge].next
    return edge


@inner_kernel
def _exact_target(pool: Automaton, node: int, edge: int) -> int:
    """The state whose longest context is that of `node` plus the edge's symbol, split off if there is none yet."""
    states, edges = pool.states, pool.edges
    value, target = edges[edge].value, i64(edges[edge].target)
    if states[target].length == states[node].length + 1:
        return target
    clone = _new_state(pool, states[node].length + 1)
    copied = states[target].edge
    while copied != NONE:
        _add_edge(pool, clone, i64(edges[copied].value), i64(edges[copied].target))
        copied = edges[copied].next
    states[clone].degree, states[clone].ended = states[target].degree, states[target].ended
    states[clone].link, states[clone].arrivals = states[target].link, 1
    states[target].link = clone
    share_count(states, target, clone)
    while edges[edge].target == target:
        edges[edge].target = clone
        node = states[node].link
        if node == NONE:
            break
        edge = _find_edge(pool, node, i64(value))
    return clone


@inner_kernel
def follow(pool: Automaton, memory: int, value: int, bound: int) -> None:
    """Take `value` as heard without learning it, keeping a context of up to one more than the order `bound`."""
    states, cursor = pool.states, pool.cursors[memory]
    node, length = i64(cursor.state), i64(cursor.length)
    edge = _find_edge(pool, node, value)
    while edge == NONE and node != memory:
        node = states[node].link
        length = states[node].length
        edge = _find_edge(pool, node, value)
    if edge != NONE:
        node, length = pool.edges[edge].target, min(length, bound) + 1
        while states[states[node].link].length >= length:
            node = states[node].link
    cursor.state, cursor.length = node, length


@inner_kernel
def learn(pool: Automaton, memory: int, value: int, bound: int) -> None:
    """Append `value` to one memory's sequence and count it. The pool must have room: see `with_room`."""
    states, cursor = pool.states, pool.cursors[memory]
    node = i64(cursor.tip)
    edge = _find_edge(pool, node, value)
    if edge != NONE:
        tip = _exact_target(pool, node, edge)
    else:
        tip = _new_state(pool, states[node].length + 1)
        while node != NONE and edge == NONE:
            _add_edge(pool, node, value, tip)
            node = states[node].link
            if node != NONE:
                edge = _find_edge(pool, node, value)
        link = memory if node == NONE else _exact_target(pool, node, edge)
        states[tip].link = states[tip].up = link
        states[tip].deep = states[link].length >= SHALLOW
        states[link].arrivals += 1
    states[tip].arrivals += 1
    count_chain(states, tip)
    cursor.tip = tip
    pool.used[EVENTS] += 1
    if bound == UNBOUNDED:
        cursor.state, cursor.length = tip, states[tip].length
    else:
        follow(pool, memory, value, bound)


@lean_kernel
def end(pool: Automaton) -> None:
    """Record the end of the sequence that each memory was learning, and start the next."""
    for memory in range(len(pool.cursors)):
        cursor = pool.cursors[memory]
        node = cursor.tip
        while node != memory and not pool.states[node].ended:
            pool.states[node].ended = True
            pool.states[node].degree += 1
            node = pool.states[node].link
        cursor.tip, cursor.state, cursor.length = memory, memory, 0


@lean_kernel
def clear(pool: Automaton) -> None:
    """Forget all that every memory in the pool has learned."""
    pool.used[STATES] = pool.used[EDGES] = pool.used[EVENTS] = 0
    for memory in range(len(pool.cursors)):
        cursor = pool.cursors[memory]
        cursor.tip = cursor.state = _new_state(pool, i64(0))
        cursor.length = 0


@inner_kernel
def shortest_alike(states: Records, node: int) -> int:
    """The last state before the root, along the suffix links, that has the same continuations as `node`.

    A shorter context has all the continuations of a longer one, so equal degrees mean equal sets, here and between.
    """
    degree, found = states[node].degree, node
    while True:
        step = states[found].jump
        if step == found or states[step].degree != degree:
            step = states[found].link
        if states[step].degree != degree or states[step].length == 0:
            break
        states[found].jump = step
        found = step
    while node != found:
        step = states[node].jump
        states[node].jump = found
        node = step
    return found
