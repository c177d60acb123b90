"""What a released forehear stored still opens whole, and has its effect."""

import gzip
import json

import numpy as np
import pytest
import safetensors.numpy

import forehear
from forehear import Predictor, Settings
from forehear.config.settings import load_settings
from forehear.io.store import stored
from forehear.io.store.memory_file import load_memory
from tests.conftest import RELEASED

STORED = sorted(path.name for path in RELEASED.iterdir() if path.is_file() and stored.kind_of(path))
# What that release said of the syllables in input/probe.flac.
GAVE = {
    "speaker": [0.02, 0.18, -1.21, -1.48, 1.1],
    "trees": [0.54, 0.02, 0.74, 0.03, 0.07],
    "exemplar": [0.46, 0.0, 0.63, 0.0, 0.25],
}


@pytest.fixture(autouse=True)
def there(monkeypatch):
    monkeypatch.chdir(RELEASED)


def heard(path, settings=None, kind="event"):
    return [message for message in forehear.analyze(path, settings) if message.kind == kind]


def with_config(name):
    return load_settings(RELEASED / f"input/{name}.toml")


@pytest.mark.parametrize("name", STORED)
def test_what_is_saved_again_is_the_same_to_the_library(name, tmp_path):
    path, again = RELEASED / name, tmp_path / name
    stored.save(again, kind := stored.kind_of(path), *stored.load(path, kind))
    before, after = map(safetensors.numpy.load_file, (path, again))
    assert before.keys() == after.keys() and stored.load(again, kind).facts == stored.load(path, kind).facts
    assert all(before[key].dtype == after[key].dtype and np.array_equal(before[key], after[key]) for key in before)


@pytest.mark.parametrize(
    ("style", "bits"), [("mixer.style", [3.87, 0.26, 0.14, 11.33]), ("ppm.style", [7.18, 2.06, 0.21, 12.41])]
)
def test_a_style_gives_the_surprises_that_it_gave(style, bits):
    assert [event.surprise for event in heard("input/probe.txt", Settings(style=style))] == pytest.approx(
        bits, abs=0.02
    )


def test_a_memory_still_expects_what_it_heard():
    def last_surprise(predictor):
        return [predictor.step(chord) for chord in ("C", "F#7", "Ebm", "A+")][-1].surprise

    (knowing := Predictor.load()).remember(memory := load_memory(RELEASED / "chords.memory"))
    assert len(memory.events) == 12 and last_surprise(knowing) < 1.5 < 8 < last_surprise(Predictor.load())


def test_a_large_memory_opens_whole(tmp_path):
    (path := tmp_path / "large.memory").write_bytes(gzip.decompress((RELEASED / "large.memory.gz").read_bytes()))
    (predictor := Predictor.load()).remember(memory := load_memory(path))
    assert len(memory.events) == 20_000
    assert np.array_equal(predictor.memory().events[-8192:, 1], memory.events[-8192:, 1])


def test_a_labeller_still_names_its_chord():
    own, usual = ({event.symbol for event in heard("input/probe.mid", s)} for s in (with_config("labeller"), None))
    assert "C:maj6" in own - usual


@pytest.mark.parametrize(
    ("name", "field"), [("speaker", "duration_z"), ("trees", "accent_strength"), ("exemplar", "accent_strength")]
)
def test_a_speaker_or_a_tagger_still_decides_the_labels(name, field):
    own, usual = (heard("input/probe.flac", settings, "labels") for settings in (with_config(name), None))
    assert len(own) == len(usual) >= 4
    assert [getattr(labels, field) for labels in own] == pytest.approx(GAVE[name], abs=0.02)
    assert [getattr(labels, field) for labels in usual] != pytest.approx(GAVE[name], abs=0.02)


def test_digest_weights_still_choose_their_passage():
    result = forehear.hear("input/long.mid")
    own, usual = (
        forehear.digest(result, 4, value=v).segments[0].t for v in (forehear.Weights.load("taste.weights"), "frequency")
    )
    assert own == pytest.approx(8, abs=0.5) != usual


@pytest.mark.parametrize("medium", ["midi", "symbols", "audio"])
def test_a_take_gives_the_events_that_it_sent(medium, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # away from the style and the labeller, of which a take has its own copies
    take = RELEASED / "takes" / medium
    sent = [r for r in map(json.loads, (take / "messages.jsonl").read_text().splitlines()) if r["kind"] == "event"]
    for events in (heard(take), forehear.hear(take).of_kind("event")):
        assert [event.symbol for event in events] == [record["symbol"] for record in sent] != []
        assert [event.t for event in events] == pytest.approx([record["t"] for record in sent], abs=1e-3)
