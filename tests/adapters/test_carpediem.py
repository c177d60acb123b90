import numpy as np
import pytest

from forehear.adapters.chords.carpediem import CarpeDiem
from forehear.adapters.chords.perceptron import Observed, Perceptron, train


def viterbi(vertical, horizontal, changes):
    best, differ = vertical[0].astype(float), 1 - np.eye(len(horizontal))
    for row, change in zip(vertical[1:], changes[1:], strict=True):
        best = (best[:, None] + horizontal + change * differ).max(axis=0) + row
    return best.max()


def score(path, vertical, horizontal, changes):
    parts = vertical[np.arange(len(path)), path], horizontal[path[:-1], path[1:]], changes[1:][path[1:] != path[:-1]]
    return sum(part.sum(dtype=float) for part in parts)


@pytest.mark.parametrize("spread", [0, 1, 4, 100])
def test_the_path_scores_exactly_what_viterbi_finds(spread):
    """Whole numbers make ties common and sums exact."""
    rng = np.random.default_rng(spread)
    for _ in range(150):
        labels = rng.integers(1, 20)
        horizontal = (rng.integers(-4, 5, (labels, labels)) * rng.integers(3)).astype(np.float32)
        decoder = CarpeDiem(horizontal)
        for steps in rng.integers(1, 30, 4):
            vertical = rng.integers(-spread, spread + 1, (steps, labels)).astype(np.float32)
            lattice = vertical, horizontal, rng.integers(-6, 3, steps).astype(np.float32)
            assert score(decoder.decode(vertical, lattice[2]), *lattice) == viterbi(*lattice)


def test_it_looks_at_few_moves_when_vertical_scores_decide():
    rng = np.random.default_rng(0)
    vertical, horizontal = (
        10 * rng.standard_normal((5000, 145), np.float32),
        rng.standard_normal((145, 145), np.float32),
    )
    decoder, changes = CarpeDiem(horizontal), np.zeros(5000, np.float32)
    path = decoder.decode(vertical, changes)
    assert score(path, vertical, horizontal, changes) == pytest.approx(viterbi(vertical, horizontal, changes))
    assert decoder.moves < 0.01 * 5000 * 145**2


def test_the_perceptron_learns_moves_and_carries_them_to_other_keys():
    """Every other event shows its root. The ones between show nothing, and lie a fifth above the one before."""

    def example(roots):
        by_root = np.zeros((2 * len(roots), 12, 1), np.float32)
        by_root[2 * np.arange(len(roots)), roots] = 1
        return Observed(by_root, by_root[..., :0], np.ones((len(by_root), 1), np.float32)), np.stack(
            [roots, (roots + 7) % 12], 1
        ).ravel()

    rng = np.random.default_rng(0)
    examples = [example(rng.permutation(12)[:8]) for _ in range(40)]
    perceptron = train(examples, Perceptron.blank(examples[0][0], kinds=1), epochs=5)
    observed, labels = example(np.array([3, 4, 9, 0]))
    assert perceptron.label(observed).tolist() == labels.tolist()
