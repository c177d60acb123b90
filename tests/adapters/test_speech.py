"""Syllables, accents and boundaries from audio."""

import itertools
import json
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from forehear import Listener
from forehear.adapters.speech.speaker import Speaker, Traits
from forehear.config.settings import Settings
from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.io.store.speech_files import save_speaker
from forehear.offline.speech.calibration import measure_speaker
from forehear.signals import Audio, Control, Prosody, Sound, Syllable
from forehear.stage import Chain
from forehear.symbols import NAMES
from tests.support import stages
from tests.support.espeak import SENTENCES, say, talk
from tests.support.voices import RATE, hear, labels, make, reading, tone, word_f1


@pytest.fixture(scope="module")
def german(data):
    return reading(data / "check/speech/emodb-de", 40)


@pytest.fixture(scope="module")
def clean(german):
    return labels(german[0])


@pytest.mark.parametrize("rate", [RATE, 44100])
def test_stage_rules(rate):
    stages.check_audio(make, soxr.resample(talk()[: 5 * RATE], RATE, rate), rate)


def test_syllables_are_where_people_marked_them(german, clean):
    middles = np.array([(one["start"] + one["end"]) / 2 for one in german[2]])
    hits = sum(((middles >= one.t) & (middles < one.end)).any() for one in clean)
    assert 2 * hits / (len(middles) + len(clean)) > 0.88


def test_accents_agree_with_listeners(german, clean):
    assert word_f1(german[1], clean, "accent") > 0.72


def test_boundaries_agree_with_the_answer_keys(data):
    samples, words, _ = reading(data / "check/speech/todi-nl", 40)
    assert word_f1(words, labels(samples), "boundary") > 0.8


def test_each_syllable_gets_one_set_of_labels_in_time():
    heard = hear(talk()[: 19 * RATE - 4000])
    syllables, tags, sounds = (
        [item for item in heard if isinstance(item, kind)] for kind in (Syllable, Prosody, Sound)
    )
    assert [one.t for one in syllables] == [one.t for one in tags]
    for syllable, tag in zip(syllables, tags, strict=True):
        assert heard.index(syllable) < heard.index(tag)
        assert tag.t < tag.end <= syllable.t_known <= tag.t_known <= tag.end + 0.45
        assert (tag.accent, tag.boundary) == (tag.accent_type is not None, tag.boundary_type is not None)
        assert tag.measures["duration_ms"] == pytest.approx(1000 * (tag.end - tag.t))
    assert [sound.on for sound in sounds] == [True, False] * (len(sounds) // 2)


def test_symbols_say_what_the_measures_do(german, clean):
    symbols = [NAMES["speech"][item.symbol] for item in hear(german[0]) if isinstance(item, Syllable)]

    def median(word, measure):
        chosen = [tag.measures for symbol, tag in zip(symbols, clean, strict=True) if word in symbol]
        return np.median([measure(measures) for measures in chosen if "f0_hz" in measures])

    fall, level, rise = (
        median(word, lambda m: m["f0_end_hz"] / m["f0_start_hz"]) for word in ("fall", "level", "rise")
    )
    assert fall < 0.92 < level < 1.08 < rise
    short, mid, long = (median(word, lambda m: m["duration_ms"]) for word in ("short", "mid", "long"))
    assert short < mid < long


def test_gain_changes_next_to_nothing(german, clean):
    quiet = labels(german[0] / 32)
    assert len({(one.t, one.accent) for one in quiet} & {(one.t, one.accent) for one in clean}) > 0.97 * len(clean)


@pytest.mark.parametrize("spoiler", ["noise", "hum", "echo"])
def test_rooms_cost_little(german, clean, spoiler):
    samples, rng = german[0], np.random.default_rng(0)
    if spoiler == "echo":
        tail = rng.normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2)
        spoiled = signal.oaconvolve(samples, np.r_[1, np.zeros(80), tail / np.linalg.norm(tail) / 2])
    else:
        added = rng.normal(size=len(samples)) if spoiler == "noise" else np.resize(tone(50, 1), len(samples))
        spoiled = samples + added / added.std() * samples.std() / 10
    assert word_f1(german[1], labels(spoiled), "accent") > word_f1(german[1], clean, "accent") - 0.06


def test_noise_hum_and_silence_give_nothing():
    noise = np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    assert hear(np.r_[np.zeros(RATE), noise, tone(60, 3), signal.lfilter([0.1], [1, -0.98], noise)]) == []
    assert hear(np.zeros(0)) == hear(np.ones(5)) == []


@pytest.mark.parametrize("pattern", ["piano/maps_*.flac", "solo/bach10_*.flac", "chords/guitarset_*.flac"])
def test_music_gives_no_stream_of_syllables(data, pattern):
    samples, rate = soundfile.read(min((data / "check/audio").glob(pattern)))
    assert len(labels(samples, rate)) <= len(samples) / rate / 10


def test_a_gap_ends_what_is_pending_and_keeps_the_clock():
    part = talk()[: 2 * RATE]
    alone = labels(part)
    heard = stages.run(make(), [Audio(0.0, part, RATE), Control(60.0, "gap"), Audio(60.0, part, RATE)], 62.0)
    before, after = heard[: heard.index(Control(60.0, "gap"))], heard[heard.index(Control(60.0, "gap")) :]
    assert [one.t for one in before if isinstance(one, Prosody)] == [one.t for one in alone]
    assert [one.t - 60 for one in after if isinstance(one, Prosody)] == pytest.approx([one.t for one in alone])
    assert [item.t_known for item in heard] == sorted(item.t_known for item in heard)


def test_memory_does_not_grow():
    chain, sizes, part = Chain(make()), [], talk()[: 5 * RATE]
    tracemalloc.start()
    for n in range(12):
        chain.feed(Audio(n * 5.0, part, RATE))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[3] < 50_000


def test_a_new_voice_is_followed_at_once_and_one_high_syllable_is_not():
    speaker, rng = Speaker(), np.random.default_rng(0)

    def say(pitch, count):
        for n in range(count):
            speaker.hear(Traits(pitch + rng.normal(), -25, -12, -1.7, -2.6, -2.1), new_phrase=n % 10 == 0)
        return speaker.norms.mean.pitch

    assert say(0, 3) == pytest.approx(0, abs=1)
    say(0, 60)
    assert say(5, 1) == pytest.approx(0, abs=1)
    assert say(12, 2) == pytest.approx(12, abs=1.5)


def test_calibration_measures_the_voice(data):
    paths = sorted((data / "check/speech/fda-f0-en").glob("rl*.flac"))
    truth = np.concatenate([json.loads(path.with_suffix(".json").read_text())["f0"] for path in paths])
    norms, _ = measure_speaker(paths, SpeechSettings())
    assert norms.mean.pitch == pytest.approx(np.mean(12 * np.log2(truth[truth > 0] / 100)), abs=0.7)
    with pytest.raises(InputError, match="a calibration needs 30"):
        measure_speaker(paths[:1], SpeechSettings())


def test_with_frozen_models_a_sentence_scores_the_same_wherever_it_stands(tmp_path):
    soundfile.write(tmp_path / "anna.wav", talk(), RATE)
    save_speaker(tmp_path / "anna.speaker", measure_speaker([tmp_path / "anna.wav"], SpeechSettings())[0])
    frozen = Settings(speech={"speaker": tmp_path / "anna.speaker"}, predictor={"learn": False, "piece_after": 2.0})
    sentences = [np.resize(np.r_[say(text), np.zeros(7 * RATE)], 7 * RATE) for text in SENTENCES[:3]]

    def scores(settings, order):
        listener, found = Listener(settings, medium="audio"), {}
        for place, n in enumerate(order):
            heard = listener.feed(Audio(7.0 * place, sentences[n].astype(np.float32), RATE))
            found[n] = [m.surprise for m in heard if m.kind == "event"] + [
                value for m in heard if m.kind == "labels" for value in (m.accent_strength, m.duration_z)
            ]
        return list(itertools.chain(found[0], found[1], found[2]))

    assert len(scores(frozen, (0, 1, 2))) > 50
    assert scores(frozen, (0, 1, 2)) == pytest.approx(scores(frozen, (2, 1, 0)), abs=0.01)
    assert scores(Settings(), (0, 1, 2)) != pytest.approx(scores(Settings(), (2, 1, 0)), abs=0.01)
