"""How many beats the tracker takes to lock on, and to follow a change of tempo.

python -m scripts.bench.beat DATA

The pieces are those that training leaves out. The tracker has locked at the first of 8 true beats in a row that it
tells, each within 70 ms and with no other between them. To follow a piece at half or twice its tempo is not to lock.
"""

import argparse
from pathlib import Path

import numpy as np

from forehear import models
from forehear.nn.network import Model
from scripts.data.pulse import mixture
from scripts.data.pulse.piece import START, Piece
from scripts.measure.beat import WITHIN, Clip, clip_of, follow

RUN, BEFORE, AFTER = 8, 48, 48  # beats: in a row; before the change of tempo; after it
CHANGES = {"5% quicker": 1.05, "10% slower": 0.9, "20% quicker": 1.2, "25% slower": 0.75}
RAMP = 16  # beats over which a gradual change is made


def held(model: Model, clip: Clip) -> np.ndarray:
    """For each true beat: whether a run starts at it."""
    told = np.array([-np.inf, *(beat.t for beat in follow(model, clip))])
    nearest = abs(told - clip.beats[:, None]).argmin(1)
    right = abs(told[nearest] - clip.beats) <= WITHIN
    steps = right[:-1] & right[1:] & (np.diff(nearest) == 1)
    return np.convolve(steps, np.ones(RUN - 1), "valid") == RUN - 1


def excerpt(piece: Piece, ratio: float = 1, ramp: int = 1) -> Clip:
    """From its first note, at `ratio` times its tempo from the beat `BEFORE` on."""
    beats = piece.beats[piece.beats > piece.notes[:, START].min() - WITHIN][: BEFORE + AFTER]
    lengths = np.diff(beats) / ratio ** np.clip((np.arange(len(beats) - 1) - BEFORE + 1) / ramp, 0, 1)
    moved = beats[0] + np.r_[0, lengths.cumsum()]
    piece = piece.only(piece.notes[:, START] <= beats[-1]).warped(lambda t: t + np.interp(t, beats, moved - beats))
    clip = clip_of(piece)
    return clip._replace(beats=clip.beats[clip.beats > 1 - WITHIN])


def waits(runs: list[np.ndarray]) -> str:
    beats = [run.argmax() if run.any() else np.inf for run in runs]
    median, most = np.percentile(beats, [50, 90], method="higher")
    return f"{len(runs):7}{median:8.0f}{most:6.0f}{np.isinf(beats).sum():7}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    shelves, model = mixture.shelves(parser.parse_args().data, 90, kept_back=True), models.model("beat")
    print(f"{'beats until locked':44} pieces  median   90%  never")
    for name in "pop909", "groove", "plain":
        pieces = [piece for piece in shelves[name] if len(piece.beats) > BEFORE + AFTER // 2]
        runs = [held(model, excerpt(piece)) for piece in pieces]
        print(f"{name:8}{'from the first note':36}{waits(runs)}")
        locked = [piece for piece, run in zip(pieces, runs, strict=True) if run[BEFORE - RUN : BEFORE + 1].all()]
        for label, ratio in CHANGES.items():
            for ramp, how in (1, "at once"), (RAMP, f"over {RAMP} beats"):
                lost = [held(model, excerpt(piece, ratio, ramp))[BEFORE:] for piece in locked]
                print(f"{'':8}{f'{label}, {how}':36}{waits([_for_good(run, ramp) for run in lost])}")


def _for_good(run: np.ndarray, ramp: int) -> np.ndarray:
    """A run does not count if the beat is lost again before the change is complete."""
    missed = np.flatnonzero(~run[:ramp])
    return run & (np.arange(len(run)) > missed.max(initial=-1))


if __name__ == "__main__":
    main()
