"""IDyOM's multiple-viewpoint system for one target: PPM memories for each viewpoint, weighted by their entropy."""

from typing import NamedTuple

import numpy as np

from forehear.config.preset import Preset, Smoothing
from forehear.engine.idyom.combine import ABSENT, BOTH, LTM, STM, Combination, Views, combine
from forehear.engine.idyom.targets import Grid, Target, can_predict
from forehear.engine.ppm import automaton, decay, smoothing
from forehear.engine.ppm.automaton import Automaton
from forehear.engine.ppm.decay import Trace
from forehear.engine.ppm.smoothing import OUTSIDE, SEEN, UNSEEN, Blend, Rule
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import FIELDS, Rows
from forehear.engine.viewpoints.tables import AXES, Tables, spread, value_of
from forehear.errors import InputError
from forehear.jit import Floats, Ints, flag, i64, inner_kernel, lean_kernel
from forehear.nn.fastmath import to_logs

POSITION_AXIS = AXES.index("position")
AXIS_FIELDS = tuple(FIELDS.index(axis) for axis in AXES)
MOST_CELLS = 1 << 22


class Design(NamedTuple):
    """All that a preset fixes about the prediction of one target, in a form that kernels can read."""

    tables: Tables
    grid: Grid
    rules: tuple[Rule, Rule]  # for STM and LTM
    uses: tuple[bool, bool]
    combination: Combination
    weighted_inverse: bool

    @classmethod
    def of(cls, preset: Preset, target: Target, alphabets: Alphabets) -> "Design":
        """With those of the preset's viewpoints that can predict `target`. Raises `InputError` if none can."""
        kind, ppm = preset.mode, preset.ppm
        viewpoints = [viewpoint for viewpoint in preset.viewpoints if can_predict(kind, viewpoint, target)]
        if not viewpoints:
            raise InputError(f"none of the preset's viewpoints can predict {' x '.join(target)}")
        tables = Tables.of(kind, viewpoints, alphabets, set(AXES) - set(ppm.given))
        rules = _rule(ppm.stm), _rule(ppm.ltm)
        uses = not ppm.memories.startswith("ltm"), ppm.memories != "stm"
        return cls(tables, Grid.of(kind, target, alphabets), rules, uses, Combination.of(ppm), ppm.weighted_inverse)


def _rule(settings: Smoothing) -> Rule:
    return Rule.of(**settings.model_dump())


class ViewpointBuffers(NamedTuple):
    """Working space. A cell is one event that might come, as far as the viewpoint in hand can tell them apart."""

    blend: Blend
    masses: Floats  # [value]: the weight of the cells that give it
    values: Ints  # [cell]
    classes: Ints  # [cell]
    steps: Ints  # [place on an axis]
    priors: Floats  # [class]
    views: Views

    @classmethod
    def of(cls, design: Design) -> "ViewpointBuffers":
        """Large enough for any viewpoint of the design."""
        tables, grid = design.tables, design.grid
        axes = [set(tables.parts["axis"][link["first"] : link["last"]]) for link in tables.links]
        cells = max(int(np.prod([max(grid.sizes[axis], 1) for axis in used if axis >= 0])) for used in axes)
        if cells > MOST_CELLS:
            raise InputError("a viewpoint links too many attributes that are neither predicted nor given")
        size, classes = int(tables.links["size"].max()), len(grid.shares)
        cell_values, cell_classes = np.zeros((2, cells), np.uint32)
        steps, views = np.zeros(grid.items.shape[1], np.int64), Views.of(len(tables.links), classes)
        return cls(Blend.of(size, OUTSIDE), np.zeros(size), cell_values, cell_classes, steps, np.zeros(classes), views)


class Memories(NamedTuple):
    """The short-term and long-term memories of every viewpoint of one target."""

    pools: tuple[Automaton, Automaton]  # STM and LTM
    trace: Trace  # takes the place of the STM's pool, if it has room
    tallies: Floats  # [memory, class]: how often each was heard


@inner_kernel
def _list_cells(design: Design, link: int, rows: Rows, n: int, work: ViewpointBuffers) -> int:
    """How many cells there are; 0 if the viewpoint is undefined for this event."""
    tables, grid, row = design.tables, design.grid, rows.named[n]
    given, defined = value_of(tables, link, rows, n, i64(0), flag(True))
    if not defined:
        return 0
    work.values[0], work.classes[0], cells = given, 0, 1
    for axis in range(len(grid.sizes)):
        reads = False
        for part in range(tables.links[link].first, tables.links[link].last):
            reads |= tables.parts[part].axis == axis
        if not reads:
            continue
        items, count = grid.items[axis, : grid.sizes[axis]], 0
        spread(tables, link, rows, n, axis, items, i64(0), work.steps)
        for place in range(len(items)):
            if axis == POSITION_AXIS and not (
                place == row.position or grid.reachable[row.previous_position + 1, row.bar + 1, place]
            ):
                continue
            # The first choice is added to the cells so far, and each later one to a copy of them.
            step, shift = work.steps[place], grid.classes[axis, items[place]]
            if count == 0:
                first_step, first_shift = step, shift
            else:
                step, shift = step - first_step, shift - first_shift
            for cell in range(cells):
                work.values[count + cell] = work.values[cell] + step
                work.classes[count + cell] = work.classes[cell] + shift
            count += cells
        cells = count
    return cells


@inner_kernel
def _weigh_classes(design: Design, tallies: Floats, priors: Floats) -> None:
    """How a value's probability is shared among the classes that give it (Hedges 2017, eq. 6.1 to 6.3)."""
    kinds = 0
    for tally in tallies:
        kinds += tally > 0
    weighted = design.weighted_inverse and kinds > 0
    for k in range(len(priors)):
        priors[k] = design.grid.shares[k] * (tallies[k] + kinds / (len(priors) + 1 - kinds) if weighted else 1.0)


@inner_kernel
def _view(
    design: Design, memories: Memories, side: int, link: int, cells: int, now: float, work: ViewpointBuffers
) -> float:
    """One viewpoint's prediction from one memory, as log probabilities of the classes. Gives its entropy."""
    blend, out, size = work.blend, work.views.each[side, link], 0
    for cell in range(cells):
        value = work.values[cell]
        size += blend.status[value] == OUTSIDE
        blend.status[value] = UNSEEN
        work.masses[value] += work.priors[work.classes[cell]]
    if side == STM and memories.trace.values.size:
        base, _ = decay.blend(memories.trace, link, size, now, blend)
    else:
        base, _ = smoothing.blend(memories.pools[side], link, size, design.rules[side], blend)
    for k in range(len(out)):
        out[k] = 0
    for cell in range(cells):
        value, k = work.values[cell], work.classes[cell]
        out[k] += (blend.score[value] if blend.status[value] == SEEN else base) * work.priors[k] / work.masses[value]
    for cell in range(cells):
        value = work.values[cell]
        blend.status[value], blend.score[value], work.masses[value] = OUTSIDE, 0.0, 0.0
    return to_logs(out)


@inner_kernel
def _time(rows: Rows, n: int) -> float:
    """Events with no onset count as a second apart."""
    return rows.named[n].onset if rows.named[n].onset >= 0 else rows.named[n].index


@lean_kernel
def expect(design: Design, memories: Memories, rows: Rows, n: int, work: ViewpointBuffers) -> None:
    """Predict the event of row `n`, into `work.views`."""
    for link in range(len(design.tables.links)):
        cells = _list_cells(design, link, rows, n, work)
        for side in range(BOTH):
            work.views.each_entropy[side, link] = ABSENT
            if cells and design.uses[side]:
                _weigh_classes(design, memories.tallies[side], work.priors)
                work.views.each_entropy[side, link] = _view(design, memories, side, link, cells, _time(rows, n), work)
    combine(design.combination, work.views)


@inner_kernel
def class_of(grid: Grid, rows: Rows, n: int) -> int:
    """The class of the target that the event of row `n` falls in."""
    found = 0
    for axis in range(len(AXIS_FIELDS)):
        found += grid.classes[axis, max(rows.cells[n, AXIS_FIELDS[axis]], 0)]
    return found


@lean_kernel
def hear(design: Design, memories: Memories, side: int, learning: bool, rows: Rows, first: int, last: int) -> None:
    """Give one memory the events of these rows, to learn or only to follow."""
    pool, bound = memories.pools[side], design.rules[side].bound
    for n in range(first, last if design.uses[side] else first):
        if rows.named[n].index == 0:
            automaton.end(pool)
        memories.tallies[side, class_of(design.grid, rows, n)] += learning
        for link in range(len(design.tables.links)):
            value, defined = value_of(design.tables, link, rows, n, i64(0), flag(False))
            if not defined:
                continue
            if side == STM and memories.trace.values.size:
                decay.record(memories.trace, link, value, _time(rows, n))
            elif learning:
                automaton.learn(pool, link, value, bound)
            else:
                automaton.follow(pool, link, value, bound)


@lean_kernel
def begin_piece(memories: Memories) -> None:
    """Clear the short-term memory, and end the long-term memory's sequence."""
    automaton.clear(memories.pools[STM])
    automaton.end(memories.pools[LTM])
    for link in range(len(memories.trace.lengths)):
        memories.trace.lengths[link] = 0
    for k in range(memories.tallies.shape[1]):
        memories.tallies[STM, k] = 0


@lean_kernel
def score(
    design: Design,
    memories: Memories,
    lasting: bool,
    rows: Rows,
    first: int,
    work: ViewpointBuffers,
    logs: Floats,
    heard: Ints,
) -> None:
    """Score, then learn, rows from `first` on. Fills `logs` [event, memory or both, class] and the classes `heard`.

    A memory that took no part gets NaN as its first log probability.
    """
    for event in range(len(logs)):
        n = first + event
        expect(design, memories, rows, n, work)
        heard[event] = class_of(design.grid, rows, n)
        for side in range(BOTH + 1):
            for k in range(logs.shape[2]):
                logs[event, side, k] = work.views.joint[side, k]
            if side != BOTH:
                if work.views.joint_entropy[side] == ABSENT:
                    logs[event, side, 0] = np.nan
                hear(design, memories, side, side == STM or lasting, rows, n, n + 1)


def empty_memories(design: Design, preset: Preset, short: int, long: int) -> Memories:
    """With room for this many events in the STM and in the LTM."""
    links = len(design.tables.links)
    pools = Automaton.empty(links, short), Automaton.empty(links, long)
    return Memories(pools, Trace.empty(links, preset.ppm.decay), np.zeros((2, len(design.grid.shares))))
