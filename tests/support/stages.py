"""Checks that every chain of stages must pass. `make` returns new stages each time it is called."""

import math
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from forehear.engine.scored import Scored
from forehear.messages import Chunk, Mark
from forehear.signals import Audio, Control
from forehear.stage import Chain


def run(stages, signals, end, ticks=()):
    """Everything that the stages say, with `advance` called at each of `ticks` as a live service would."""
    chain, out, ticks = Chain(stages), [], sorted(ticks, reverse=True)
    for signal in signals:
        while ticks and ticks[-1] <= signal.t_known:
            out += chain.advance(ticks.pop())
        out += chain.feed(signal)
        if isinstance(signal, Audio):
            out += chain.advance(signal.end)
    return out + chain.close(end)


def blocks(samples, rate, size):
    return [Audio(n / rate, samples[n : n + size].astype(np.float32), rate) for n in range(0, len(samples), size)]


TIMES = ("t", "t_known", "start", "end", "echo", "next_t", "times", "main")
SHIFTS = (12, 1001.7)


def shifted(item, seconds):
    if isinstance(item, Scored):
        return replace(item, event=shifted(item.event, seconds), prediction=shifted(item.prediction, seconds))
    if hasattr(item, "chord"):
        item = replace(item, chord=shifted(item.chord, seconds))
    times = {f.name: getattr(item, f.name) for f in fields(item) if f.name in TIMES}
    return replace(item, **{name: np.add(t, seconds).tolist() for name, t in times.items() if t is not None})


def flat(value):
    if is_dataclass(value):
        return [type(value).__name__, *(part for f in fields(value) for part in flat(getattr(value, f.name)))]
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, dict | list | tuple | np.ndarray):
        return [part for each in (value.values() if isinstance(value, dict) else value) for part in flat(each)]
    return sorted(value) if isinstance(value, frozenset) else [value]


def check_shifting(make, signals, end, whole):
    """When the music starts does not matter."""
    for seconds in SHIFTS:
        later = run(make(), [shifted(signal, seconds) for signal in signals], end + seconds)
        for got, wanted in zip(later, whole, strict=True):
            assert flat(shifted(got, -seconds)) == pytest.approx(flat(wanted), abs=1e-4)


# What lasts through a reset by design: the count of events, the chunks that have been heard, and the ranking.
LASTING = ("seq", "chunk_start", "rank")


def check_reset(make, signals, end):
    """After a gap and a new piece, stages are as good as new. The long-term memory is not reset, so it is frozen."""

    def told(items):
        kept = [item for item in items if not isinstance(item, Chunk | Control | Mark)]
        return flat([replace(item, **{name: 0 for name in LASTING if hasattr(item, name)}) for item in kept])

    again, frozen = math.ceil(end) + 20, [Control(0, "learn", False)]
    resets = [Control(end, what) for what in ("gap", "piece")]
    resets += [Mark(stream="", t=end, t_known=end, what=reset.action) for reset in resets]  # as later stages get them
    twice = run(make(), [*frozen, *signals, *resets, *(shifted(signal, again) for signal in signals)], again + end)
    second = [shifted(item, -again) for item in twice if item.t_known >= again]
    assert told(second) == pytest.approx(told(run(make(), [*frozen, *signals], end)), abs=1e-4)


def check_signals(make, signals, end):
    """Polling and shifting change nothing, later input changes nothing earlier, and reset equals new."""
    whole = run(make(), signals, end)
    assert whole
    assert [item.t_known for item in whole] == sorted(item.t_known for item in whole)
    assert run(make(), signals, end, np.random.default_rng(0).uniform(0, end, 500).tolist()) == whole
    check_shifting(make, signals, end, whole)
    check_reset(make, signals, end)
    for cut in np.linspace(0, end, 7)[1:-1].tolist():
        part = run(make(), [signal for signal in signals if signal.t_known < cut], cut)
        assert [item for item in part if item.t_known < cut] == [item for item in whole if item.t_known < cut]


def check_audio(make, samples, rate):
    """Block size and shifting change nothing, later sound changes nothing earlier, and reset equals new."""
    end = len(samples) / rate
    whole = run(make(), blocks(samples, rate, 16384), end)
    assert whole
    assert [item.t_known for item in whole] == sorted(item.t_known for item in whole)
    for size in (101, 512):
        assert run(make(), blocks(samples, rate, size), end) == whole
    check_shifting(make, blocks(samples, rate, 16384), end, whole)
    check_reset(make, blocks(samples, rate, 16384), end)
    later = run(make(), blocks(np.r_[np.zeros(SHIFTS[0] * rate), samples], rate, 16384), end + SHIFTS[0])
    assert flat([shifted(item, -SHIFTS[0]) for item in later]) == pytest.approx(flat(whole), abs=1e-2)
    for count in (len(samples) // 3, 2 * len(samples) // 3):
        cut = count / rate
        part = run(make(), blocks(samples[:count], rate, 4096), cut)
        assert [item for item in part if item.t_known < cut] == [item for item in whole if item.t_known < cut]
