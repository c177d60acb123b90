"""What is believed of tempo and phase: the network, the filter that it drives, and what a player has told them."""

import math
from functools import cache

import numpy as np

from forehear.adapters.beat import features, lags
from forehear.adapters.beat import filter as bar
from forehear.adapters.beat.filter import DUPLE, HALF, ON_BEAT, PHASES, SUM, VERDICTS
from forehear.adapters.beat.reading import TEMPI, Reading, read, worths
from forehear.jit import Floats
from forehear.nn.network import Model, Network

LOYALTY = 1.15, 2.5  # another tempo, or another phase, must be worth so many times more before it is followed
KINSHIP = 0.4  # how far a tempo is credited with the chances of its multiples; see `reading`
SETTLING = 0.6  # seconds over which the chances of the tempi are averaged
TAPPED_TIME, TAPPED_TEMPO = 0.03, 0.08  # how far a tap may be out, in seconds, and a tapped tempo, in octaves
TAPPED_LEVEL = 0.4  # octaves; after taps, the tempo can only move by less than this from one beat to the next
# Bare chords fit a quick pulse as well as a slow one, but nobody feels it. So after this many onsets running that each
# come so many seconds after the last, a beat of under `HURRIED` seconds loses these bits as the state is read.
SPARSE_ONSETS, SPARSE, HURRIED, HURRIED_BITS = 3, 0.75, 0.33, 10

_grid = cache(bar.grid)


class Belief:
    """Times are the tracker's own. `t` is that of the latest onset or tap, of which the state speaks."""

    def __init__(self, model: Model, *, transcribed: bool) -> None:
        self._network, self._grid, self._transcribed = Network(model), _grid(*model.facts["grid"]), transcribed
        self._scratch, self._spare = bar.scratch(self._grid), bar.zeros(3, 256)
        self._frame, self._other = np.zeros(features.FEATURES, np.float32), bar.blank(self._grid)
        self._chances, self._lately, self._worths = np.zeros(SUM), bar.zeros(TEMPI), worths(KINSHIP)
        self._hurried = np.unique(self._grid.rows["band"][self._grid.rows["period"] < HURRIED]) * VERDICTS + bar.LEVEL
        self._beats: int | None = None
        self.forget()
        self.state_metre(None, compound=False)

    def forget(self) -> None:
        """Begin a new piece. A stated metre stays."""
        self._network.reset()
        self._memory, self._state, self._scale = features.blank(), bar.blank(self._grid), 1.0
        self.t, self._read, self.onsets, self._sparse = 0.0, 0.0, 0, 0
        self.hold(None)

    def state_metre(self, beats: int | None, *, compound: bool) -> None:
        """Tell the network and the filter how many beats a bar has, or with None that it is unknown."""
        self._frame[features.STATED : features.TABLE] = features.stated(beats, compound, self._transcribed)
        self._beats = beats
        self.hold(self._held)

    def hold(self, period: float | None) -> None:
        """Rule out the metrical levels other than that of `period`, and the bars other than the stated one."""
        self._held, self._bias = period, None
        if period or self._beats in (2, 3, 4):
            bias, rows = np.zeros((len(self._grid.bumps), VERDICTS), np.float32), self._grid.rows
            if period:
                bias[:, :PHASES], bias[:, bar.RESTART] = bar.LEAST, bar.LEAST / 2
                bias[rows["band"][abs(rows["octaves"] - np.log2(period)) < TAPPED_LEVEL], :PHASES] = 0
            if self._beats in (2, 3, 4):
                split = HALF + 2 * DUPLE
                bias[:, slice(HALF, split) if self._beats == 3 else slice(split, bar.EARLIER)] = bar.LEAST
            self._bias = bias.ravel()

    def hear(self, events: list[float]) -> None:
        """Take the events up to the end of an onset, three numbers to each."""
        t = features.describe(*self._memory, np.array(events).reshape(-1, 3), self._frame)
        verdicts = self._network.step(self._frame)
        if self._bias is not None:
            verdicts += self._bias
        self._sparse = self._sparse + 1 if t - self.t > SPARSE else 0
        if self._sparse >= SPARSE_ONSETS and not self._held:
            verdicts[self._hurried] -= HURRIED_BITS
        before, after = self._state, self._other
        self._scale = bar.advance(self._grid, verdicts, t - self.t, self._scale, before, after, self._scratch)
        self._state, self._other, self.t, self.onsets = after, before, t, self.onsets + 1

    @property
    def accent(self) -> float:
        """How far the latest onset has a bass note or a bass drum, and the loudness and the weight of a downbeat."""
        strengths = self._memory[1][(self.onsets - 1) % lags.REMEMBERED]["strengths"]
        return float(strengths[lags.BASS] + strengths[lags.ACCENT])

    def place(self, t: float, period: float | None, chances: list[float]) -> None:
        """Believe that a beat is at `t`, with these chances of being each of the filter's."""
        rows = self._grid.rows
        tempi = _bell((rows["octaves"] - np.log2(period or 0.5)) / (TAPPED_TEMPO if period else 1))
        widths = np.maximum(TAPPED_TIME * PHASES / rows["period"], 0.7)[:, None]
        phases = _bell((np.arange(PHASES) - ON_BEAT) / np.minimum(widths, 2)) * tempi[:, None]
        self._state[:, :SUM] = phases[:, None] * (np.array(chances)[:, None] + 1e-3)
        self._state[:, SUM] = self._state[:, :SUM].sum(1)
        self._scratch.weights[:, bar.LEVEL] = 1
        self._scale, self.t = 1 / float(self._state[:, SUM].sum()), t

    def read(self, period: float, beat: float | None) -> tuple[Reading, list[float]]:
        """With the chances of the filter's beats. It is loyal to `period` and to a beat at that time, if given."""
        if beat is None:
            self._lately.fill(0)
            how = (period, 0.0), (1.0, 1.0), 1.0
        else:
            pace = max(-math.expm1((self._read - self.t) / SETTLING), 3 / (self.onsets + 3))
            how = (period, (self.t - beat) / period), LOYALTY, pace
        state, self._read = (self._grid.rows, self._state, self._scratch.weights, self._worths), self.t
        return Reading(*read(*state, *how, self._lately, self._spare, self._chances)), self._chances.tolist()


def _bell(x: Floats) -> Floats:
    return np.exp(-0.5 * x * x) + 1e-9
