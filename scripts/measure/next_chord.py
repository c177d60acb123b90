"""How well chord changes are foretold a beat ahead, on the pieces of train/timed that training leaves out.

python -m scripts.measure.next_chord DATA
"""

import argparse
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from forehear import Listener
from forehear.engine.beats.features import NO_TRIAD, TRIAD_OF
from forehear.messages import Event, Guess, HeardBeat
from forehear.symbols import NAMES
from scripts.data.textures import real
from scripts.data.textures.performance import Performance
from scripts.measure.beat import WITHIN

TRIADS = dict(zip(NAMES["chords"], TRIAD_OF, strict=True))


def changes(played: Performance) -> list[tuple[float, int]]:
    """The time and the triad of each change to another."""
    triads = [(start, TRIAD_OF[symbol]) for start, _, symbol in played.chords]
    return [now for before, now in pairwise(triads) if before[1] != now[1] != NO_TRIAD]


def counts(played: Performance, messages: Iterable) -> tuple[int, int, int]:
    """Changes of triad that were rightly foretold, all that were foretold, and all that came."""
    told, foretold = None, []
    for message in messages:
        if isinstance(message, Event | Guess):
            told = TRIADS[message.symbol]
        elif isinstance(message, HeardBeat) and (triad := TRIADS.get(message.next_symbol, told)) != told:
            foretold.append((message.next_t, triad))
    true = changes(played)
    right = sum(any(abs(t - at) <= WITHIN and triad == said for at, said in foretold) for t, triad in true)
    return right, len(foretold), len(true)


def line(name: str, rows: list[tuple[int, int, int]]) -> str:
    right, said, true = np.sum(rows, 0)
    return f"{name:8} F {2 * right / (said + true):.3f}, precision {right / said:.3f}, recall {right / true:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name in "pop909", "lieder":
        pieces = real.timed(data, name, kept_back=True)
        print(line(name, [counts(played, _messages(played)) for played in pieces]))


def _messages(played: Performance) -> list:
    listener = Listener()
    return [message for signal in played.midi() for message in listener.feed(signal)]


if __name__ == "__main__":
    main()
