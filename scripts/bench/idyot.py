"""Does a layer of chunks help prediction, and do its chunks agree with an expert's?

python -m scripts.bench.idyot DATA/check
"""

import argparse
import json
from pathlib import Path

import numpy as np

from forehear import Predictor
from forehear.config.preset import load_preset
from forehear.offline.corpus import read_pieces
from forehear.offline.idyot import Chunker, kappa, layer_for, parse
from forehear.piece import Piece
from forehear.symbols import NAMES, chord_index

FOLDS = 10


def above_the_default(pieces):
    """The layer on top of the shipped predictor: trained on the first half, and mixed in at its best share."""
    settings, predictor, parses = load_preset("idyot", "chords").idyot, Predictor.load("chords"), []
    names = NAMES["chords"]
    chunker = Chunker(layer_for(settings, np.arange(len(names))), settings, len(names))
    for n, piece in enumerate(pieces):
        predictor.new_piece()
        surface = []
        for symbol in piece.symbols:
            surface.append(predictor.distribution(None).astype(float))
            predictor.step(names[symbol])
        parses.append(chunker.hear(piece.symbols, np.array(surface), scoring=n >= len(pieces) // 2))
    layered, alone = (
        np.concatenate(rows)
        for rows in zip(*((p.surprise, p.surface_surprise) for p in parses[len(pieces) // 2 :]), strict=True)
    )
    mixed = min(-np.log2(share * 2**-layered + (1 - share) * 2**-alone).mean() for share in np.linspace(0, 1, 21))
    return f"default {alone.mean():.3f} bits, with the layer {layered.mean():.3f}, best mixture {mixed:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    pieces = read_pieces([folder / "chords/realbook_standin.jsonl"])
    tunes = [json.loads(path.read_text()) for path in sorted((folder / "segmentation").glob("*.json"))]
    analysed = []
    for tune in tunes:
        symbols = np.array([chord_index(*chord) for chord in zip(tune["root"], tune["type"], strict=True)])
        analysed.append(
            Piece(tune["id"], "chords", symbols, np.arange(0.0, len(symbols)), 1.0 + np.arange(len(symbols)))
        )
    others = [piece for piece in pieces if piece.id not in {tune["id"] for tune in tunes}]

    print("jazz:", above_the_default(pieces))
    print("Beatles:", above_the_default(read_pieces([folder / "chords/beatles.jsonl"])))
    for name in "idyot", "tonal_chunker":
        preset, parses = load_preset(name, "chords"), []
        for fold in range(FOLDS):
            parses += parse([p for n, p in enumerate(pieces) if n % FOLDS != fold], pieces[fold::FOLDS], preset)
        layered, surface, starts, _ = (
            np.concatenate(rows) for rows in zip(*(vars(p).values() for p in parses), strict=True)
        )
        print(
            f"{name}: {layered.mean():.3f} bits, surface alone {surface.mean():.3f}, "
            f"{1 / starts.mean():.2f} chords a chunk"
        )
        found = parse(others, analysed, preset)
        for ours, theirs in [("chunk_start", "boundary"), ("label", "tonal_centre")][: 1 + bool(preset.idyot.centre)]:
            truth = np.concatenate([tune["expert"][theirs] for tune in tunes])
            print(f"  {theirs}: kappa {kappa(truth, np.concatenate([getattr(one, ours) for one in found])):.3f}")


if __name__ == "__main__":
    main()
