"""The beat filter's kernels beside a plain version, and what it is trained on beside what it hears."""

from random import Random

import numpy as np
import pytest

from forehear import models
from forehear.adapters.beat import features
from forehear.adapters.beat import filter as bar
from forehear.adapters.beat.tracker import BeatTracker
from forehear.config.playing import MetreSettings
from forehear.stage import Chain
from scripts.data.pulse import classical, expression
from scripts.train import beat_examples
from scripts.train.beat_filter import TRUTH, Filters

BANDS = 8
GRID = bar.grid(BANDS, 6, 4)


def random_verdicts(rng, steps):
    verdicts = rng.normal(0, 0.7, (steps, BANDS, bar.VERDICTS)).astype(np.float32)
    verdicts[..., [bar.RESTART, bar.SLIP]] -= 3
    return verdicts


def plain_step(state, verdicts, seconds):
    """`state` is (rows, beats, phases), and sums to 1."""
    after = np.zeros_like(state)
    for r, row in enumerate(GRID.rows):
        own = 2.0 ** verdicts[row["band"]]
        drawn = own[bar.RESTART] / state.size + own[bar.SLIP] * state[r].sum(0)
        drawn = drawn + sum(own[n] * state[other] for other, n in GRID.links[row["first_link"] : row["last_link"]])
        drawn[:, :16] *= 1 + np.outer(own[bar.EARLIER :][: bar.SUM] - 1, GRID.bumps[row["band"]])
        whole, part = divmod(seconds / row["period"] * bar.PHASES, 1)
        for beats in slice(bar.DUPLE), slice(bar.DUPLE, bar.SUM):
            for tap in range(row["taps"]):
                for more, share in (0, 1 - part), (1, part):
                    moved = np.roll(drawn[beats], int(whole) + more + row["taps"] // 2 - tap)
                    after[r, beats] += share * own[row["timing"] + tap] * moved
        after[r] *= own[: bar.PHASES] * own[bar.HALF : bar.EARLIER].repeat(16).reshape(bar.SUM, -1)
    return after / after.sum()


def test_the_kernel_agrees_with_a_plain_filter():
    rng, before, after, scale = np.random.default_rng(0), bar.blank(GRID), bar.blank(GRID), 1.0
    plain = before[:, : bar.SUM].astype(float)
    for verdicts, seconds in zip(random_verdicts(rng, 7), [0.1, 0.02, 0.73, 0.0, -0.1, 9.3, 0.25], strict=True):
        scale = bar.advance(GRID, verdicts.ravel(), seconds, scale, before, after, bar.scratch(GRID))
        plain, before, after = plain_step(plain, verdicts, seconds), after, before
        np.testing.assert_allclose(before[:, : bar.SUM] * scale, plain, rtol=1e-4)
        np.testing.assert_allclose(before[:, bar.SUM] * scale, plain.sum(1), rtol=1e-4)


@pytest.mark.parametrize("extreme", [-1e4, 1e4])
def test_no_verdicts_drive_the_state_out_of_range(extreme):
    before, after, scale = bar.blank(GRID), bar.blank(GRID), 1.0
    for sign in 1, 1, -1, 1:
        verdicts = np.full(BANDS * bar.VERDICTS, sign * extreme, np.float32)
        scale = bar.advance(GRID, verdicts, 0.3, scale, before, after, bar.scratch(GRID))
        before, after = after, before
        assert before[:, bar.SUM].sum() * scale == pytest.approx(1, abs=1e-4)


def test_the_gradient_is_that_of_the_losses():
    rng, truths = np.random.default_rng(0), np.zeros(12, TRUTH)
    truths["seconds"], truths["beats"] = rng.choice([0.13, 0.26, 0.5], 12), [2, 3, 4, 0] * 3
    truths["period"], truths["spread"], truths["division"] = 0.52, 0.15, 3
    truths["place"] = truths["seconds"].cumsum() / 0.52 % 2
    filters, verdicts = Filters(GRID, 1, 12), random_verdicts(rng, 12)
    slopes = filters.losses(0, verdicts, truths, False)[1]
    for columns in np.split(np.arange(bar.VERDICTS), [bar.HALF, bar.EARLIER, 53, 64, 67, *range(72, 80)]):
        step = np.zeros_like(verdicts)
        step[..., columns] = 0.02 * np.sign(slopes[..., columns])
        higher, lower = (filters.losses(0, verdicts + each, truths, False)[0].sum() for each in (step, -step))
        assert (higher - lower) / 2 == pytest.approx((step * slopes).sum(), rel=0.03)


def test_training_sees_the_features_that_the_tracker_does():
    rng = np.random.default_rng(0)
    piece = expression.with_pedal(rng, expression.with_hands(rng, classical.compose(Random(0)), 1))
    tracker, seen = BeatTracker(models.model("beat"), MetreSettings()), {}
    chain, signals = Chain([tracker]), piece.signals()
    for time, signal in zip([signal.t for signal in signals[1:]] + [1e3], signals, strict=True):
        chain.feed(signal)
        chain.advance(time)
        seen[tracker._belief.onsets] = tracker._belief._frame.copy()
    rows = beat_examples.heard(piece.events())[1]
    rows[:, features.STATED : features.TABLE] = 0
    assert len(rows) == max(seen) > 200
    # The tracker rounds its times to a microsecond, which now and then tips a comparison.
    assert np.isclose(rows, [seen[n + 1] for n in range(len(rows))], atol=2e-3).mean() > 0.9999
