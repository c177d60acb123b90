"""The best chords for the steps that are still undecided."""

from collections.abc import Sequence

import numpy as np

from forehear.adapters.audio.salience import SALIENCES
from forehear.adapters.chords.carpediem import CarpeDiem
from forehear.adapters.chords.network import KEPT, LABELS, LOG2_E, ChordNetwork
from forehear.adapters.chords.perceptron import Observed, Perceptron
from forehear.adapters.midi import strikes
from forehear.adapters.midi.strikes import Step
from forehear.jit import Floats, Ints, f32, fixed, lean_kernel
from forehear.nn.fastmath import exp2, log2
from forehear.nn.network import Model
from forehear.symbols import NO_CHORD

# In nats. A new chord must be this much likelier than the old one, which keeps near ties from flickering.
CHANGE_COST = 1.0
# Nats for each bit by which the piece makes a chord likelier. It settles near ties; any more repeats old mishearings.
PREJUDICE, MOST_BITS = 0.15, 4.0
LABELLER_VERSION = 2  # of the file; it goes up with each released network
LOG_SCALE = 10  # brings log probabilities to the size of the other features

_NOTES = [strikes.STRUCK, strikes.HELD, strikes.LOWEST_HELD]
_STILL = np.zeros((LABELS, LABELS), np.float32)
_CHANGES = np.full(KEPT + 1, -CHANGE_COST, np.float32)


@fixed
@lean_kernel
def _add_prior(rows: Floats, prior: Floats, current: int) -> None:
    """The prior says which chord comes next and not when, so the chance of a change stays as it was."""
    for row in range(len(rows)):
        before, after, staying = f32(0), f32(0), rows[row, current]
        for label in range(LABELS):
            before += exp2(LOG2_E * rows[row, label]) * f32(label != current)
            rows[row, label] += f32(PREJUDICE) * min(max(prior[label], f32(-MOST_BITS)), f32(MOST_BITS))
            after += exp2(LOG2_E * rows[row, label]) * f32(label != current)
        for label in range(LABELS):
            rows[row, label] += log2(before / after) / LOG2_E
        rows[row, current] = staying


class Labeller:
    """Decodes the network's scores, or a perceptron's if the user has trained one on top of them."""

    def __init__(self, model: Model, own: tuple[Perceptron, Model] | None = None) -> None:
        """`own` is a user's perceptron, with the network that it was trained on."""
        self._model, self._own = model, own
        self._perceptron = own[0] if own else None
        self._shipped = ChordNetwork(model)
        self.network = ChordNetwork(own[1]) if own and own[1] is not model else self._shipped
        self._decoder = CarpeDiem(own[0].horizontal() if own else _STILL)

    def hear(self, step: Step) -> Floats:
        """Take in a step, and give the log odds of the keys."""
        self._shipped.hear(step)
        if self.network is not self._shipped:
            self.network.hear(step)
        return self._shipped.keys

    def weigh(self, latest: Sequence[Step], current: int | None, prior: Floats | None = None) -> tuple[Ints, Floats]:
        """The best chords for the latest steps after the chord `current`, and the log probabilities of all chords.

        `prior`, in bits, sways the network's scores, and not a user's, whose labeller is to name as it was taught.
        """
        scores, changes = self.network.look_back(len(latest)), _CHANGES
        rows = scores[1:]
        if self._perceptron:
            observed = observe(latest, rows)
            rows[:] = self._perceptron.scores(observed)
            rows -= np.logaddexp.reduce(rows, axis=1, keepdims=True)
            changes = np.insert(observed.of_change @ self._perceptron.change, 0, 0)
        elif prior is not None and current is not None:
            _add_prior(rows, prior, current)
        if current is None:
            return self._decoder.decode(rows, changes[1:]), rows
        scores[0] = -1e9
        scores[0, current] = 0
        return self._decoder.decode(scores, changes)[1:], rows

    def warm(self) -> None:
        """Compile or load the kernels, leaving this labeller's state as it is."""
        spare, step = Labeller(self._model, self._own), strikes.any_step()
        step.salience = np.zeros((12, SALIENCES), np.float32)
        spare.hear(step)
        spare.weigh([step], 0, _STILL[0])


def observe(heard: Sequence[Step], scores: Floats) -> Observed:
    """A perceptron's features: the network's view of each step, which `scores` gives, and the notes themselves."""
    count = len(heard)
    logs = scores[:, :NO_CHORD].reshape(count, 12, 12)
    notes = np.array([step.classes[:, _NOTES] for step in heard])
    by_root: list[Floats] = [
        logs / LOG_SCALE,
        np.broadcast_to(scores[:, None, NO_CHORD:] / LOG_SCALE, (count, 12, 1)),
        np.ones((count, 12, 1), np.float32),
    ]
    by_class = np.concatenate([np.exp(logs), notes], axis=2)
    of_change = [(1, not step.struck, min(len(step.struck), 4) / 4) for step in heard]
    return Observed(np.concatenate(by_root, axis=2), by_class, np.array(of_change, np.float32))


def untrained() -> Perceptron:
    """The perceptron that agrees with the network in everything, from which training starts."""
    perceptron = Perceptron.blank(observe([strikes.any_step()], _STILL[:1]), kinds=12)
    np.fill_diagonal(perceptron.vertical[:13], LOG_SCALE)
    perceptron.change[0] = -CHANGE_COST
    return perceptron
