"""The beat tracker's network, trained through its filter, and then the judge of its beats."""

from pathlib import Path

import numpy as np
import torch

from forehear.adapters.beat import features, lags
from forehear.adapters.beat import filter as bar
from forehear.io.store import stored
from scripts.data.pulse import mixture
from scripts.train import beat_judge
from scripts.train.beat_examples import batches
from scripts.train.beat_filter import Filters
from scripts.train.graph import Graph, carried
from scripts.train.job import Job
from scripts.train.loop import fit

BANDS = 24
GRID = BANDS, 24, 8  # and the steady and the rubato tempi to an octave
MOVEMENTS, BATCH, WINDOW = 4000, 24, 64
RUNS = (7000, 0.01), (3000, 0.006)  # steps, and the rate of learning
# What a band of tempi is shown: rows of the table of lags, at these numbers of its beats.
VIEW = (
    ([lags.INTERVAL], [1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 1.5, 2]),
    ([lags.ANY], [1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 2]),
    ([lags.ACCENT, lags.BASS, lags.CHANGE, lags.NOTES, lags.FIGURE], [1 / 2, 1, 1.5, 2, 3, 4]),
    ([lags.BASS, lags.CHANGE, lags.NOTES], [6, 8]),
    ([lags.NOW + lags.ANY], [1 / 2, 1]),
    ([lags.NOW + lags.BASS, lags.NOW + lags.CHANGE], [1, 2, 3, 4]),
)


def _view() -> np.ndarray:
    periods = bar.QUICKEST * 2 ** ((np.arange(BANDS)[:, None] + 0.4) * bar.OCTAVES / BANDS)
    rows, beats = np.array([(row, count) for rows, counts in VIEW for row in rows for count in counts]).T
    places = np.rint(lags.PER_OCTAVE * np.log2(periods * beats / lags.SHORTEST))
    return np.where((places >= 0) & (places < lags.LAGS), features.TABLE + rows * lags.LAGS + places, -1)


def _first_verdicts() -> np.ndarray:
    """A plain beat tracker to start from: notes fall on simple fractions of the beat, and little else changes."""
    verdicts, phases = np.zeros(bar.VERDICTS), np.arange(bar.PHASES) - bar.ON_BEAT
    fractions = {0: 2, 1 / 2: 1, 1 / 4: 0.4, 3 / 4: 0.5, 1 / 3: 0.2, 2 / 3: 0.4}
    peaks = [height * np.exp(-0.5 * ((phases - at * bar.PHASES) / 1.2) ** 2) for at, height in fractions.items()]
    verdicts[: bar.PHASES] = np.log2(0.4 + sum(peaks))
    verdicts[bar.RUBATO_TIMING], verdicts[bar.STEADY_TIMING] = -1.6 - 0.9 * abs(np.arange(-5, 6)), (-5, 0, -5)
    verdicts[bar.RUBATO_TEMPO], verdicts[bar.STEADY_TEMPO[0]] = (-9, -5, 0, -5, -9), -5
    verdicts[[bar.LOOSEN, bar.TIGHTEN, bar.RESTART, bar.SLIP]] = -9, -9, -11, -11
    return verdicts


def design() -> Graph:
    """An LSTM follows the onsets. Layers that all bands share set what it knows against each band's periodicities."""
    graph = Graph(features.FEATURES)
    onset = graph.dense("onset", [graph.gather("features", graph.input, np.arange(features.TABLE))], 64)
    periodicity = graph.dense("periodicity", [graph.gather("lags", graph.input, _view())], 48, knots=6)
    encoded = graph.dense("encoder", [onset, graph.pool("pooled", periodicity)], 96)
    context = graph.dense("context", [graph.lstm("memory", encoded, 96), encoded], 32, relu=False)
    band = graph.dense("band", [periodicity, context], 48, knots=6)
    rivalry = graph.dense("rivalry", [band, graph.across("rivals", graph.dense("claim", [band], 16, relu=False))], 48)
    graph.outputs = [graph.dense("verdicts", [rivalry], bar.VERDICTS, relu=False, knots=4)]
    graph.parts["verdicts"].weight.data *= 0.3
    graph.parts["verdicts"].bias.data[:] = torch.from_numpy(_first_verdicts())
    return graph


class _ThroughFilters(torch.autograd.Function):
    """The mean losses, for a caller that adds them up as they are."""

    @staticmethod
    def forward(context, verdicts, filters, truths, goes_on):
        context.slopes, total = torch.empty_like(verdicts), np.zeros(3)
        for n, truth in enumerate(truths):
            losses, slopes = filters.losses(n, verdicts[:, n].float().contiguous().numpy(), truth, goes_on[n])
            context.slopes[:, n], total = torch.from_numpy(slopes).div_(truths.size), total + losses
        return torch.from_numpy(total / truths.size).float()

    @staticmethod
    def backward(context, _):
        return context.slopes, None, None, None


def learn(graph: Graph, shelves: dict, steps: int, rate: float, checkpoint: Path) -> None:
    filters, state = Filters(bar.grid(*GRID), BATCH, WINDOW), {}

    def losses(batch):
        frames, truths, goes_on = batch
        state.update(carried(state, torch.from_numpy(goes_on)))
        with torch.autocast("cpu", torch.bfloat16):
            verdicts = graph(torch.from_numpy(frames), state)["verdicts"]
        return _ThroughFilters.apply(verdicts, filters, truths, goes_on)

    examples = batches(np.random.default_rng(steps), shelves, BATCH, WINDOW)
    fit(graph, examples, losses, steps=steps, rate=rate, decay=0.04, checkpoint=checkpoint)


def train(job: Job) -> None:
    torch.manual_seed(0)
    graph, shelves = design(), mixture.shelves(job.data, job.count(MOVEMENTS))
    for run, (steps, rate) in enumerate(RUNS):
        learn(graph, shelves, job.count(steps), rate, job.work / f"beat-{run}.checkpoint")
    graph.halve()
    arrays, facts = graph.exported()
    stored.save(job.weights("beat"), "beat", *beat_judge.train(job, (arrays, facts | {"grid": GRID}), shelves))
