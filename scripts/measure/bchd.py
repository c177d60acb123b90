"""The HMPerceptron on the Bach Choral Harmony data by its ten published folds, and what CarpeDiem saves.

python -m scripts.measure.bchd DATA
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from forehear.adapters.chords.carpediem import CarpeDiem
from forehear.adapters.chords.perceptron import FROM_ROOT, Observed, Perceptron, train
from forehear.jit import kernel

TRIADS = {"M": (0, 4, 7), "m": (0, 3, 7), "d": (0, 3, 6)}
ADDED = {"": (), "4": (5,), "6": (9,), "7": (10,)}
KINDS = {mode + added: (*triad, *tones) for mode, triad in TRIADS.items() for added, tones in ADDED.items()}
KINDS["d7"] = (0, 3, 6, 9)
TONES = np.array([[interval in tones for tones in KINDS.values()] for interval in range(12)], np.float32)


def example(chorale):
    """Vertical: the notes and bass above each root, here and at both neighbours, and how well each kind fits them.

    Horizontal: the metrical weight at a change, and whether notes only came or only went.
    """
    present = np.array([[tone in event for tone in range(12)] for event in chorale["pcs"]], np.float32)
    meter = np.array(chorale["meter"])[:, None]
    earlier, later = np.roll(present, 1, axis=0), np.roll(present, -1, axis=0)
    # A weaker event belongs with the stronger one before it.
    leans_back, leaned_on = meter < np.roll(meter, 1), meter > np.roll(meter, -1)
    found = present[:, FROM_ROOT] @ TONES
    by_root = [np.ones((len(present), 12, 1)), found == TONES.sum(0), found == present.sum(1)[:, None, None]]
    by_class = [
        each[..., None]
        for each in (present, np.eye(12)[chorale["bass"]], earlier * leans_back / 2, later * leaned_on / 2)
    ]
    of_change = [
        np.eye(6)[meter[:, 0]],
        leans_back,
        *(side.all(1, keepdims=True) for side in (present >= earlier, present <= earlier)),
    ]
    labels = [
        root * len(KINDS) + list(KINDS).index(kind) for root, kind in zip(chorale["root"], chorale["kind"], strict=True)
    ]
    return Observed(
        *(np.concatenate(parts, axis=-1, dtype=np.float32) for parts in (by_root, by_class, of_change))
    ), np.array(labels)


@kernel
def viterbi(vertical, horizontal, changes):
    """The best score, with every move looked at."""
    best = vertical[0].astype(np.float64)
    for t in range(1, len(vertical)):
        reach = np.full(len(best), -np.inf)
        for before in range(len(best)):
            for label in range(len(best)):
                change = changes[t] if label != before else 0.0
                reach[label] = max(reach[label], best[before] + horizontal[before, label] + change)
        for label in range(len(best)):
            best[label] = reach[label] + vertical[t, label]
    return best.max()


def seconds(function, *arguments):
    function(*arguments)
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    chorales = list(map(json.loads, (arguments.data / "check/harmony/bchd/events.jsonl").read_text().splitlines()))
    examples = [(chorale["fold"], example(chorale)) for chorale in chorales]
    right, moves, all_moves, ours, theirs = [], 0, 0, 0.0, 0.0
    for fold in sorted({fold for fold, _ in examples}):
        others = [pair for its, pair in examples if its != fold]
        perceptron = train(others, Perceptron.blank(others[0][0], len(KINDS)), epochs=arguments.epochs)
        horizontal = perceptron.horizontal()
        for observed, labels in (pair for its, pair in examples if its == fold):
            vertical, changes = perceptron.scores(observed), observed.of_change @ perceptron.change
            decoder = CarpeDiem(horizontal)
            right += list(decoder.decode(vertical, changes) == labels)
            moves, all_moves = moves + decoder.moves, all_moves + (len(labels) - 1) * horizontal.size
            ours += seconds(decoder.decode, vertical, changes)
            theirs += seconds(viterbi, vertical, horizontal, changes)
    print(f"{np.mean(right):.1%} of {len(right)} events right")
    print(f"CarpeDiem looked at {moves / all_moves:.1%} of the moves, in {ours / theirs:.1%} of Viterbi's time")


if __name__ == "__main__":
    main()
