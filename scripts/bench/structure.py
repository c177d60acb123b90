"""The speed of the stage that labels and chunks events, and how well its strengths serve as probabilities.

python -m scripts.bench.structure [DATA]     (DATA holds train/ and check/; without it, speed only)
"""

import argparse
import time
from pathlib import Path

import numpy as np

from forehear import Listener, Predictor, Settings
from forehear.chains.structure import stages
from forehear.engine.scored import Scored
from forehear.offline.corpus import read_pieces
from forehear.piece import Piece
from forehear.signals import Chord, Note, Release
from forehear.symbols import NAMES, NO_CHORD, chord_parts
from scripts.data import phrasing as data

EDGES = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]


def microseconds(work, count):
    start = time.process_time()
    for n in range(count):
        work(n)
    return 1e6 * (time.process_time() - start) / count


def speed(mode, symbols):
    """Against the predictor's time for the same events."""
    predictor, (stage,) = Predictor.load(mode), stages(Settings(), mode, "bench")
    stage.warm()
    onsets, said = np.cumsum(np.random.default_rng(0).choice([0.25, 0.5, 1.0], len(symbols))).tolist(), []
    baseline = microseconds(lambda n: said.append(predictor.step(NAMES[mode][symbols[n]], onsets[n])), 2000)
    signals = []
    for seq, (symbol, t) in enumerate(zip(symbols, onsets, strict=True)):
        event = Note(t, t, symbol, velocity=70) if mode == "melody" else Chord(t, t, *chord_parts(symbol), velocity=70)
        signals.append((Scored(seq, event, said[seq % len(said)]), Release(t + 0.2, t + 0.2)))
    rest = iter(signals)
    quarters = [microseconds(lambda _: list(map(stage.feed, next(rest))), len(signals) // 4) for _ in range(4)]
    made = microseconds(lambda _: stages(Settings(), mode, "bench"), 200)
    return (
        f"{np.mean(quarters):.1f} us an event, {np.mean(quarters) / baseline:.2f} of the predictor's time; "
        f"last quarter {quarters[-1] / quarters[0]:.2f} of the first; {made:.0f} us to make"
    )


def heard(piece, kind):
    listener = Listener(medium="symbols", mode=piece.mode)
    messages = [message for signal in piece.signals() for message in listener.feed(signal)] + listener.close()
    return [message for message in messages if message.kind == kind]


def recognised(pieces):
    """Each piece, then at once the same a minor third higher: the share of later chunks that get an earlier label."""
    known = []
    for piece in pieces:
        symbols, length = piece.symbols, piece.ends[-1] - piece.onsets[0]
        higher = (
            symbols + 3 if piece.mode == "melody" else np.where(symbols == NO_CHORD, symbols, (symbols + 36) % NO_CHORD)
        )
        times = (np.append(row, row + length + 1e-6) for row in (piece.onsets, piece.ends))
        chunks = heard(Piece(piece.id, piece.mode, np.append(symbols, higher), *times), "chunk")
        earlier = {chunk.label for chunk in chunks if chunk.first_seq < len(piece)}
        known += [chunk.label in earlier for chunk in chunks if chunk.first_seq >= len(piece)]
    return np.mean(known)


def calibration(title, pieces, accents):
    """How often the label is true, for each band of strength."""
    said = []
    for piece in pieces:
        said += [(m.boundary_strength, m.accent_strength) for m in heard(piece, "labels")][:-1]
    ends = np.concatenate([piece.phrase_starts[1:] for piece in pieces])
    truths = {"boundary": ends, "accent": np.concatenate([row[:-1] for row in accents])}
    for strength, (what, truth) in zip(np.transpose(said), truths.items(), strict=True):
        strength, truth = strength[truth >= 0], truth[truth >= 0]
        bands = np.digitize(strength, EDGES[1:-1])
        rates = "  ".join(f"{truth[bands == band].mean():.2f}" for band in range(len(EDGES) - 1))
        error = np.abs(np.bincount(bands, strength - truth)).sum() / len(truth)
        flags = strength >= getattr(Settings().labels, f"{what}_threshold")
        f1 = 2 * (flags * truth).sum() / (flags.sum() + truth.sum())
        print(f"{title:12} {what:8}  {rates}  error {error:.3f}  F1 {f1:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    folder, rng = parser.parse_args().data, np.random.default_rng(0)
    for mode in data.SHARES:
        print(f"{mode}, random:", speed(mode, rng.integers(36, 96, 40_000).tolist()))
        print(f"{mode}, looped:", speed(mode, [60, 62, 64, 67] * 10_000))
    if folder:
        for name in "melodies/chorales", "melodies/nova_scotia", "chords/realbook_standin", "chords/beatles":
            print(f"{name}: {recognised(read_pieces([folder / f'check/{name}.jsonl'])[:60]):.0%} of chunks recognised")
        print("bands of strength:", EDGES)
        for name in "chorales", "nova_scotia":
            pieces = read_pieces([folder / f"check/melodies/{name}.jsonl"])
            calibration(name, pieces, [piece.positions == 0 for piece in pieces])
        for mode, name in ("melody", "weimar_jazz"), ("chords", "jazz_irb"), ("chords", "billboard"):
            kept = [data.perform(passage, rng) for passage in data.read(folder / "train", mode, name)[1]]
            pieces = [Piece(name, mode, p.symbols, p.onsets, p.ends, phrase_starts=p.starts) for p in kept]
            calibration(name, pieces, [passage.accents for passage in kept])


if __name__ == "__main__":
    main()
