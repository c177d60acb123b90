"""Times prediction against a PPM in plain Python: python -m scripts.bench.prediction DATA."""

import math
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from forehear import PPM, Predictor
from forehear.offline.corpus import read_pieces
from forehear.symbols import NAMES

SIZE = 48


def plain(sequences):
    """Order 5, interpolated, with the surprise and the entropy of each event."""
    counts, bits = defaultdict(Counter), 0.0
    for sequence in map(np.ndarray.tolist, sequences):
        for n, symbol in enumerate(sequence):
            odds = [1 / SIZE] * SIZE
            for start in range(n, max(n - 6, -1), -1):
                after = counts[tuple(sequence[start:n])]
                if kinds := len(after):
                    scale = 1 / (after.total() + kinds)
                    odds = [(after.get(s, 0) + kinds * p) * scale for s, p in enumerate(odds)]
                after[symbol] += 1
            bits -= math.log2(odds[symbol]) + sum(p * math.log2(p) for p in odds)
    return bits


def compiled(sequences):
    model = PPM(SIZE)
    for sequence in sequences:
        model.score(sequence)
        model.end()


def each(work, sequences):
    """Microseconds of processor time an event, at best."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(sequences)
        times.append(time.process_time() - start)
    return 1e6 * min(times) / sum(map(len, sequences))


def stepping(style, timed):
    def work(pieces):
        predictor = Predictor.load(style)
        for piece in pieces:
            predictor.new_piece()
            for symbol, onset in zip(piece.symbols.tolist(), piece.onsets.tolist(), strict=True):
                predictor.step(NAMES[piece.mode][symbol], onset if timed else None)

    return work


def command(label, unit, *args):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "forehear", *map(str, args)], check=True, capture_output=True)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{label:52} {seconds:7.1f} s  = {seconds * 1e3 / unit:6.0f}k plain events; peak so far {peak:.0f} MB")


def main(data):
    tunes = read_pieces([data / "train/melodies/lieder.jsonl"])
    pitches = [np.clip(tune.symbols - 43, 0, SIZE - 1) for tune in tunes]
    unit, loop = each(plain, pitches[:100]), np.arange(100_000) % 4
    broken = np.where(np.arange(100_000) % 4999 == 4998, 9, loop)
    charts = read_pieces([data / "train/chords/billboard.jsonl"])[:60]
    print(f"{'plain Python':52} {unit:7.2f} us an event")
    for label, work, sequences in [
        ("PPM.score, 100 songs", compiled, pitches[:100]),
        (f"PPM.score, {len(pitches)} songs", compiled, pitches),
        ("PPM.score, a loop of 100,000", compiled, [loop]),
        ("PPM.score, that loop with 20 wrong notes", compiled, [broken]),
        ("Predictor.step, chords", stepping("chords", False), charts),
        ("Predictor.step, timed melody", stepping("melody", True), tunes[:40]),
    ]:
        cost = each(work, sequences)
        print(f"{label:52} {cost:7.2f} us an event = {cost / unit:.3f} of plain")
    chorales, lines = (
        data / "check/melodies/chorales.jsonl",
        (data / "train/chords/billboard.jsonl").read_text().splitlines(),
    )
    command("evaluate chorales, pearce", unit, "evaluate", chorales, "--preset", "pearce")
    command("evaluate chorales, default", unit, "evaluate", chorales)
    with tempfile.TemporaryDirectory() as folder:
        for count in (56, 560):
            (corpus := Path(folder) / "corpus.jsonl").write_text("\n".join(lines[:count]))
            command(f"train on {count} charts", unit, "train", corpus, "-o", Path(folder) / "style")
    command("select among 64 on the Real Book set", unit, "select", data / "check/chords/realbook_standin.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
