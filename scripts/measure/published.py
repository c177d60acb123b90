"""Prints the figures of prediction in docs/figures.md: python -m scripts.measure.published DATA [TABLE...]."""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from forehear import Predictor
from forehear.config.preset import Preset, load_preset
from forehear.offline.corpus import read_pieces
from forehear.offline.evaluate import evaluate
from forehear.symbols import NAMES

BEATLES, CHORALES = "chords/beatles", "melodies/chorales"
# Hedges 2017, Table 5-C: the attributes, their viewpoint, then the model and bits when separate and when merged.
TABLE_5C = [
    (BEATLES, ("root", "type"), "Root x ChordType", "STM D I", 2.263, "STM C I", 1.988),
    (BEATLES, ("root", "position"), "Root x PosInBar", "STM D I", 1.934, "STM C I", 1.928),
    (BEATLES, ("type", "position"), "ChordType x PosInBar", "STM A I", 1.561, "STM D I", 1.529),
    (CHORALES, ("pitch", "duration"), "Pitch x Duration", "STM X I", 4.668, "STM X U", 5.348),
    (BEATLES, ("root", "type"), "Root x ChordType", "LTM+ C I", 2.627, "LTM+ C I", 2.312),
    (BEATLES, ("root", "position"), "Root x PosInBar", "LTM+ D I", 2.252, "LTM+ C I", 2.190),
    (BEATLES, ("type", "position"), "ChordType x PosInBar", "LTM+ D I", 1.695, "LTM+ D I", 1.657),
    (CHORALES, ("pitch", "duration"), "Pitch x Duration", "LTM+ C I", 3.541, "LTM+ C I", 3.647),
]
BEATLES_8A = {"predict": ["root"], "stm": {"escape": "D"}, "memory_bias": 2}
TABLE_8A = [
    (BEATLES, "Root", BEATLES_8A, 1.377),
    (BEATLES, "RootInt", BEATLES_8A, 1.491),
    (CHORALES, "Pitch", {}, 2.300),
    (CHORALES, "PitchInt", {}, 2.415),
]


def pieces_of(check, name):
    return read_pieces([check / f"{name}.jsonl"])


def bits(pieces, viewpoint, ppm):
    return evaluate(pieces, Preset(mode=pieces[0].mode, viewpoints=[viewpoint], ppm=ppm)).bits_per_event


def thesis(check):
    def model(name, predict):
        memory, escape, flags = name.split()
        smoothing = {"escape": escape, "interpolated": "I" in flags, "update_exclusion": "U" in flags}
        return {"predict": predict, "memories": memory.lower(), memory[:3].lower(): smoothing}

    for name, attributes, viewpoint, apart, apart_bits, merged, merged_bits in TABLE_5C:
        pieces = pieces_of(check, name)
        ours = (
            bits(pieces, viewpoint, model(apart, attributes)),
            bits(pieces, viewpoint, model(merged, [" x ".join(attributes)])),
        )
        print(
            f"| {name} | {viewpoint} | {apart} | {apart_bits:.3f} | {ours[0]:.3f} "
            f"| {merged} | {merged_bits:.3f} | {ours[1]:.3f} |"
        )
    for name, viewpoint, ppm, theirs in TABLE_8A:
        print(f"| {name} | {viewpoint} | {theirs:.3f} | {bits(pieces_of(check, name), viewpoint, ppm):.3f} |")


def presets(check):
    for name in ("chords/realbook_standin", BEATLES, CHORALES, "melodies/nova_scotia"):
        pieces = pieces_of(check, name)
        published = "hedges" if pieces[0].mode == "chords" else "pearce"
        theirs, ours = (evaluate(pieces, load_preset(p, pieces[0].mode)).bits_per_event for p in (published, "default"))
        print(f"| {name} | `{published}` {theirs:.3f} | {ours:.3f} | {100 * (1 - ours / theirs):.1f}% |", flush=True)


def styles(check):
    for style, name in [
        *((s, BEATLES) for s in ("chords", "pop", "jazz")),
        ("melody", CHORALES),
        ("melody", "melodies/nova_scotia"),
    ]:
        loaded, figures = Predictor.load(style).style, []
        for metre in (False, True):
            surprises = []
            for piece in pieces_of(check, name):
                predictor = Predictor(loaded, 1024)
                for n, symbol in enumerate(piece.symbols):
                    bar = (piece.positions[n], piece.bar_lengths[n]) if metre and piece.positions is not None else None
                    surprises.append(predictor.step(NAMES[piece.mode][symbol], piece.onsets[n], bar).surprise)
            figures.append(f"{np.mean(surprises):.3f}")
        print(f"| `{style}` | {name} | {' | '.join(figures)} |", flush=True)


def listeners(check):
    def heard(name):
        for line in (check / f"listeners/{name}.jsonl").read_text().splitlines():
            tune, predictor = json.loads(line), Predictor.load("melody")
            steps = [
                predictor.step(pitch, onset / 48) for pitch, onset in zip(tune["pitch"], tune["onset"], strict=True)
            ]
            odds = list(predictor.predict((tune["onset"][-1] + tune["dur"][-1]) / 48).values())
            yield tune, [step.surprise for step in steps], rankdata([odds[p] for p in tune.get("probe_pitch", [])])

    def show(name, pairs):
        ours, theirs = map(np.concatenate, zip(*pairs, strict=True))
        print(f"| {name} | {np.corrcoef(ours, theirs)[0, 1]:.3f} |")

    show("Manzara", [(surprises, tune["human_ic"]) for tune, surprises, _ in heard("manzara1992")])
    groups = [(ranks, np.add(t["rating_trained"], t["rating_untrained"])) for t, _, ranks in heard("cuddy_lunney1995")]
    show("Cuddy and Lunney", groups)
    show("Schellenberg", [(ranks, tune["rating"]) for tune, _, ranks in heard("schellenberg1996")])


if __name__ == "__main__":
    tables = {table.__name__: table for table in (presets, styles, thesis, listeners)}
    for wanted in sys.argv[2:] or tables:
        print(f"\n{wanted}")
        tables[wanted](Path(sys.argv[1]) / "check")
