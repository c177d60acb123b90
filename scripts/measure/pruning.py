"""What `train --prune` costs, and what it hides: python -m scripts.measure.pruning DATA [SIZE...].

For corpora of each size, a style is trained with each pruning and then hears pieces of the same collection that it was
not trained on, and its own. A piece is recited if, told its first four events and the rhythm, the style's likeliest
guess is right for the next sixteen.
"""

import sys
from pathlib import Path

import numpy as np

from forehear.config.preset import load_preset
from forehear.engine.online import OnlinePredictor
from forehear.engine.timing import Timing
from forehear.offline.corpus import Corpus, events_of, read_pieces
from forehear.offline.training.style import train

COLLECTIONS = ("chords/jazz_irb", "chords/billboard", "melodies/open_hymnal", "melodies/lieder")
SIZES, PRUNINGS = (1, 2, 3, 5, 10, 30, 100), (1, 2, 4)
UNSEEN, OPENING = 60, 100  # pieces, and the events of each that are heard
TOLD, RECITED = 4, 16


def hear(style, pieces):
    """Bits an event, the share of events that were the likeliest guess, and the share of pieces recited."""
    bits, hits, recited = [], [], []
    for piece in pieces:
        follower, right = OnlinePredictor(style, 256), []
        for _, symbol, *columns in events_of(piece)[:OPENING].tolist():
            right.append(follower.distribution(timing := Timing(*columns)).argmax() == symbol)
            bits.append(follower.score(int(symbol), timing).surprise)
        hits += right
        recited.append(sum(right[TOLD : TOLD + RECITED]) == RECITED)
    return np.array([np.mean(bits), np.mean(hits), np.mean(recited)])


def main(data, sizes):
    print("collection            pieces prune | unseen: bits guessed recited | own: bits guessed recited")
    for name in COLLECTIONS:
        pieces = read_pieces([data / f"train/{name}.jsonl"])
        pieces = [pieces[n] for n in np.random.default_rng(0).permutation(len(pieces))]
        preset, unseen, rest = load_preset("default", pieces[0].mode), pieces[:UNSEEN], pieces[UNSEEN:]
        for size in sizes:
            draws = [rest[n * size : (n + 1) * size] for n in range(min(max(30 // size, 1), 3))]
            for fewest in PRUNINGS:
                figures = []
                for own in draws:
                    style = train(Corpus.from_pieces(own), preset, fewest=fewest)
                    figures.append([*hear(style, unseen), *hear(style, own[:UNSEEN])])
                cells = "{:12.3f} {:7.0%} {:7.0%} | {:9.3f} {:7.0%} {:7.0%}".format(*np.mean(figures, axis=0))
                print(f"{name:21} {size:6} {fewest:5} | {cells}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(size) for size in sys.argv[2:]] or SIZES)
