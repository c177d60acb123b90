"""A memory file only ever gains."""

import numpy as np
import pytest

from forehear import InputError, Predictor
from forehear.engine.memory import COLUMNS, SYMBOL, Memory
from forehear.io.store import drafts, memory_file, stored
from forehear.io.store.memory_file import MemoryFile, load_memory, save_memory
from forehear.predictor import find_style
from forehear.symbols import NAMES

BUDGET = 256


def triads(count, seed=0):
    events = np.full((count, len(COLUMNS)), -1.0)
    events[:, 0], events[:, SYMBOL] = np.arange(count) % 50 == 0, np.random.default_rng(seed).integers(0, 144, count)
    return events


def run(path, *stretches):
    """A stream that saves after each stretch of symbols."""
    file, predictor = MemoryFile(path, BUDGET), Predictor(find_style("chords"), BUDGET)
    if file.start:
        predictor.remember(file.start)
    for symbols in stretches:
        for symbol in symbols:
            predictor.step(NAMES["chords"][int(symbol)])
        file.save(predictor.memory())
    file.close()
    return load_memory(path).events


def test_a_small_budget_adds_to_a_large_memory_and_takes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(memory_file, "ROOM", 450)
    save_memory(path := tmp_path / "a.memory", Memory("chords", old := triads(5000)))
    before = path.stat()
    assert np.array_equal(run(path, []), old) and path.stat().st_ino == before.st_ino
    new = triads(1200, seed=1)[:, SYMBOL]
    events = run(path, new[:400], [], new[400:900], new[900:])
    assert np.array_equal(events[:5000], old) and np.array_equal(events[5000:, SYMBOL], new)


def test_at_its_limit_a_memory_keeps_the_latest_and_never_shrinks(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(memory_file, "MOST_EVENTS", 600)
    new = triads(300, seed=1)[:, SYMBOL]
    for size in (500, 2000):
        save_memory(path := tmp_path / f"{size}.memory", Memory("chords", old := triads(size)))
        events = run(path, new[:150], new[150:])
        assert np.array_equal(events[:, SYMBOL], np.r_[old[:, SYMBOL], new][-max(size, 600) :])
        assert caplog.text.count(f"{size}.memory: is full") == 1
        assert len(run(path, new[:1])) == len(events)


def test_only_what_the_predictor_would_keep_is_learned_at_the_start():
    """Against a predictor that hears every event, and forgets for itself."""
    events = triads(5 * BUDGET + 100)
    events[:, 0] = np.arange(len(events)) % 64 == 0
    quick, plain = (Predictor(find_style("chords"), BUDGET) for _ in range(2))
    quick.remember(Memory("chords", events))
    for piece in np.split(events, range(64, len(events), 64)):
        plain.remember(Memory("chords", piece))
    assert len(quick.memory().events) == BUDGET + 100 and quick.memory().heard == plain.memory().heard == 0
    assert [quick.step(c).surprise for c in ("C", "Eb7", "Am")] == [plain.step(c).surprise for c in ("C", "Eb7", "Am")]


def test_opening_clears_what_a_kill_left_and_refuses_a_malformed_table(tmp_path):
    (draft := drafts._draft(path := tmp_path.resolve() / "a.memory")).write_text("cut short")
    MemoryFile(path, BUDGET).close()
    assert not draft.exists()
    stored.save(path, "memory", {"events": np.zeros(5000)}, {"mode": "chords"})
    with pytest.raises(InputError, match="holds no events"):
        MemoryFile(path, BUDGET)
