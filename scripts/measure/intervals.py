"""How well `next_t` foretells the next onset, beside taking the last interval again, on the pieces of train/.

python -m scripts.measure.intervals DATA         on pieces that the fitting leaves out
python -m scripts.measure.intervals DATA --fit   find `engine.intervals.TRUST` first
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.engine.intervals import TRUST, Intervals, Trust
from forehear.modes import MODES
from forehear.stage import through
from scripts.data.textures import real
from scripts.measure.beat import WITHIN

SETS = {"chords": ("pop909", "lieder"), "melody": ("pop909", "lieder", "weimar")}
FITTED, EVENTS = 20, 200  # pieces of each set, and events of each piece

Events = list[tuple[int, float]]


def heard(data: Path, mode: str, name: str, *, kept_back: bool) -> list[Events]:
    pieces = []
    for played in real.timed(data, name, kept_back=kept_back)[: None if kept_back else FITTED]:
        signals = played.midi()
        items = through(midi.stages(Settings(), mode, name), signals, signals[-1].t)
        pieces.append([(item.symbol, item.t) for item in items if isinstance(item, MODES[mode].signal)])
    return pieces


def score(pieces: list[Events], mode: str, trust: Trust) -> np.ndarray:
    """The mean bits; the share of onsets within 70 ms of `next_t`; and of the last interval taken again."""
    rows = []
    for events in pieces:
        intervals, times = Intervals(mode, trust), [t for _, t in events]
        for n, (symbol, t) in enumerate(events):
            foretold, bits = intervals.next_t, intervals.step(symbol, t)
            if n > 1:
                rows.append((bits, abs(t - foretold) <= WITHIN, abs(t - 2 * times[n - 1] + times[n - 2]) <= WITHIN))
    return np.mean(rows, 0)


def fitted(pieces: list[Events], mode: str) -> Trust:
    pieces, bounds = [events[:EVENTS] for events in pieces], [(0, 12)] * 3 + [(-2, 1), (0.02, 0.9)]
    options = {"eps": 0.01, "maxiter": 20}
    best = minimize(lambda x: score(pieces, mode, Trust(*x))[0], TRUST[mode], bounds=bounds, options=options)
    return Trust(*best.x.round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    for mode, names in SETS.items():
        trust = TRUST[mode]
        if args.fit:
            trust = fitted([piece for name in names for piece in heard(args.data, mode, name, kept_back=False)], mode)
        print(mode, trust)
        for name in names:
            bits, right, again = score(heard(args.data, mode, name, kept_back=True), mode, trust)
            print(f"  {name:8}{bits:5.2f} bits, {right:4.0%} on time; the last interval again, {again:4.0%}")


if __name__ == "__main__":
    main()
