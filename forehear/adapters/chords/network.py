"""A small recurrent network that hears steps and says which chord sounds, now and at the steps just before.

Each of its twelve rows hears the notes relative to one root, and the rows share their weights, so every key is treated
alike. At each step the network gives three things for each chord: its probability now; the chance that, if it sounds
now, it did at the step before; and its probability at the step before, had the chord just changed. Together they make
a Markov chain that runs backwards in time, through which later notes settle what earlier ones meant.
"""

import math

import numpy as np

from forehear.adapters.midi.strikes import Step
from forehear.jit import Floats, f32, fixed, lean_kernel
from forehear.nn.fastmath import exp2
from forehear.nn.network import Model, Network
from forehear.symbols import NO_CHORD

HEADS = 3
NOW, STAYED, EARLIER = range(HEADS)
LABELS = NO_CHORD + 1
KEPT = 64  # steps; they come at least 35 ms apart, and no decision may take over 2 s
ONE, LOG2_E = f32(1), f32(math.log2(math.e))


@fixed
@lean_kernel
def _probabilities(scores: Floats, said: Floats) -> None:
    """Each root scores its twelve types, and has a twelfth of the say on whether there is no chord."""
    for head in range(HEADS):
        out, none, top, total = said[head], 0.0, np.float32(-1e9), 0.0
        for root in range(12):
            own = scores[13 * (HEADS * root + head) :]
            none += own[12] / 12
            for kind in range(12):
                out[12 * root + kind] = own[kind]
        out[NO_CHORD] = none
        if head == STAYED:
            for label in range(LABELS):
                out[label] = ONE / (ONE + exp2(out[label] * -LOG2_E))
            continue
        for label in range(LABELS):
            top = max(top, out[label])
        for label in range(LABELS):
            out[label] = exp2(LOG2_E * max(out[label] - top, np.float32(-25)))
            total += out[label]
        for label in range(LABELS):
            out[label] /= total


@fixed
@lean_kernel
def _look_back(said: Floats, latest: int, count: int, out: Floats) -> None:
    for label in range(LABELS):
        out[count, label] = said[latest % KEPT, NOW, label]
    for row in range(count, 0, -1):
        step, changed = said[(latest - count + row) % KEPT], np.float32(0)
        for label in range(LABELS):
            changed += out[row, label] * (ONE - step[STAYED, label])
        for label in range(LABELS):
            out[row - 1, label] = out[row, label] * step[STAYED, label] + changed * step[EARLIER, label]
        for label in range(LABELS):
            # Most chords are out of the question, and their logarithms would take most of the time.
            out[row, label] = math.log(out[row, label]) if out[row, label] > 1e-4 else math.log(1e-4)


def inputs_of(step: Step) -> Floats:
    """The salience comes last, as only the network for sound reads it."""
    return step.features if step.salience is None else np.concatenate((step.features, step.salience.ravel()))


class ChordNetwork:
    """Hears steps, and keeps what it made of the latest."""

    def __init__(self, model: Model) -> None:
        self._network = Network(model)
        self._said = np.empty((KEPT, HEADS, LABELS), np.float32)
        self._scores = np.empty((KEPT + 1, LABELS), np.float32)
        self._latest = -1
        self.keys: Floats = np.zeros(0, np.float32)  # at the latest step: log odds of each tonic, major then minor

    def hear(self, step: Step) -> None:
        """Run the network on one step. `look_back` gives the result."""
        if step.fresh:
            self._network.reset()
        self._latest += 1
        scores = self._network.step(inputs_of(step)[: self._network.model.inputs])
        _probabilities(scores, self._said[self._latest % KEPT])
        self.keys = scores[12 * 13 * HEADS :]

    def stayed(self, back: int, chord: int) -> float:
        """If `chord` sounded `back` steps before the latest, the chance that it did at the step before that too."""
        return self._said.item((self._latest - back) % KEPT, STAYED, chord)

    def look_back(self, count: int) -> Floats:
        """A spare row, then the log probability of each chord at each of the last `count` steps, given all so far.

        The next call overwrites the result.
        """
        _look_back(self._said, self._latest, count, self._scores)
        return self._scores[: count + 1]
