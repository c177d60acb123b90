"""How often each state of a suffix automaton has occurred, at a cost that looped input cannot raise.

An event adds 1 to every state on one chain of suffix links. In ordinary music that chain is short, but in a loop it
gains a state with every turn. So only the shallow states, which stand for some context of at most `SHALLOW` symbols,
hold plain counts. The deep ones form a link-cut forest (Sleator and Tarjan 1985): each stretch of a chain is a splay
tree in which a state's count is stored relative to its parent's, and adding to the root adds to the whole stretch.
"""

from forehear.jit import Records, inner_kernel

SHALLOW = 8
NONE = -1


@inner_kernel
def _is_top(states: Records, node: int) -> bool:
    """Whether `up` leads out of this splay tree, to the state that the stretch hangs from."""
    above = states[states[node].up]
    return above.left != node and above.right != node


@inner_kernel
def _rotate(states: Records, node: int) -> None:
    low = states[node]
    parent = low.up
    high = states[parent]
    above = states[high.up]
    if above.left == parent:
        above.left = node
    elif above.right == parent:
        above.right = node
    if high.left == node:
        moved = high.left = low.right
        low.right = parent
    else:
        moved = high.right = low.left
        low.left = parent
    low.up, high.up = high.up, node
    offset = low.count
    low.count, high.count = offset + high.count, -offset
    if moved != NONE:
        states[moved].up = parent
        states[moved].count += offset


@inner_kernel
def splay(states: Records, node: int) -> None:
    """Bring a deep state to the top of its tree, where its `count` is the true one."""
    while not _is_top(states, node):
        parent = states[node].up
        if not _is_top(states, parent):
            straight = (states[parent].left == node) == (states[states[parent].up].left == parent)
            _rotate(states, parent if straight else node)
        _rotate(states, node)


@inner_kernel
def count_chain(states: Records, node: int) -> None:
    """Add 1 to a state and to all that its suffix links reach."""
    below = NONE
    while states[node].deep:
        splay(states, node)
        state = states[node]
        if state.right != NONE:
            states[state.right].count += state.count
        if below != NONE:
            states[below].count -= state.count
        state.right = below
        below, node = node, state.up
    if below != NONE:
        states[below].count += 1
    while node != NONE:
        states[node].count += 1
        node = states[node].link


@inner_kernel
def share_count(states: Records, node: int, clone: int) -> None:
    """Give `clone`, newly put between a state and its suffix link, that state's count."""
    state, copy = states[node], states[clone]
    copy.deep = state.deep
    if state.deep:
        splay(states, node)
        copy.count, copy.up, copy.left, copy.right = state.count, state.up, state.left, node
        if state.left != NONE:
            states[state.left].up = clone
        state.count, state.left = 0, NONE
    else:
        copy.count = state.count
        state.deep = copy.length >= SHALLOW
    state.up = clone
