import math
import subprocess
import sys
from functools import cache

import mido
import numpy as np
import pytest
import soundfile

from forehear import models
from forehear.adapters.audio.spectra import KEYS
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.offline.transcription import piano
from forehear.offline.transcription.transcribe import Played, by_piano_model, to_midi, transcribe
from forehear.piece import Source
from tests.support import sounds

NOTES = sounds.chords(sounds.CADENCE)


def onsets(path):
    now, found, down = 0.0, [], set()
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on":
            assert message.note not in down
            down.add(message.note)
            found.append((now, message.note))
        elif message.type == "note_off":
            down.remove(message.note)
    assert not down
    return found


@pytest.fixture
def recording(tmp_path):
    soundfile.write(tmp_path / "take.wav", np.tile(sounds.piano(NOTES, 44_100)[:, None], 2), 44_100)
    return tmp_path / "take.wav"


@pytest.mark.parametrize(("options", "least"), [([], 0.85), (["--method", "piano"], 0.7)])
def test_the_command_writes_the_notes(recording, options, least):
    out = recording.with_suffix(".mid")
    subprocess.run([sys.executable, "-m", "forehear", "transcribe", recording, "-o", out, *options], check=True)
    assert sounds.f1(NOTES, onsets(out)) > least


@pytest.mark.parametrize("method", ["network", "piano"])
@pytest.mark.parametrize("length", [0, 5, 32_000])
def test_silence_gives_an_empty_file_and_a_warning(tmp_path, caplog, method, length):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(length), 16_000)
    transcribe(tmp_path / "quiet.wav", tmp_path / "out.mid", method, Settings())
    assert onsets(tmp_path / "out.mid") == []
    assert "no notes" in caplog.text


def test_a_refusal_leaves_every_file_as_it_was(recording):
    folder = recording.parent
    (folder / "kept.mid").write_text("an earlier result")
    (folder / "link.mid").symlink_to(recording)
    mido.MidiFile(type=0, tracks=[mido.MidiTrack([mido.Message("note_on")])]).save(folder / "take.mid")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for source, out, cause in [
        (recording, recording, "must end in .mid"),
        (recording, folder / "link.mid", "one of the files to read"),
        (recording, folder / "nowhere" / "out.mid", "cannot be written"),
        (recording, folder / ("long" * 80 + ".mid"), "cannot be written"),
        (recording, folder / "take.mid", "will not be replaced"),
        (folder / "kept.mid", folder / "new.mid", "cannot be read as audio"),
    ]:
        with pytest.raises(InputError, match=cause):
            transcribe(source, out, "network", Settings())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_earlier_transcription_is_replaced(recording):
    out = recording.with_suffix(".mid")
    out.write_bytes(to_midi([Played(0.0, 1.0, 100, 64)]))
    assert onsets(out) == [(0.0, 100)]
    transcribe(recording, out, "network", Settings())
    assert sounds.f1(NOTES, onsets(out)) > 0.85


def test_the_piano_model_ignores_a_constant_offset(tmp_path):
    soundfile.write(tmp_path / "take.wav", 0.1 * sounds.piano(NOTES) + 0.03, 16_000)
    transcribe(tmp_path / "take.wav", tmp_path / "out.mid", "piano", Settings())
    assert sounds.f1(NOTES, onsets(tmp_path / "out.mid")) > 0.7


def test_the_piano_model_refuses_a_day_of_sound():
    with pytest.raises(InputError, match="120 minutes"):
        by_piano_model(Source("day", "audio", [], 86_400), Settings())


@pytest.fixture
def start():
    return piano.Piano(**models.weights("piano").arrays)


def test_events_are_the_best_of_all_segmentations(start):
    rng, envelope = np.random.default_rng(0), start.envelopes[40].astype(float)
    played = [piano.Strike(40, 5, 20, 0.5), piano.Strike(40, 25, 30, 0.2), piano.Strike(40, 70, 12, 0.1)]
    activations = piano.expected(played, start.envelopes, 90)
    activations[:, 40] += np.abs(rng.normal(0, 0.03, 90))
    seen = activations[:, 40].astype(float)

    @cache
    def best(t):
        if t == len(seen):
            return 0.0, ()
        options = [(best(t + 1)[0] - seen[t] ** 2 / (2 * piano.VARIANCE), best(t + 1)[1])]
        for length in range(piano.SHORTEST, len(seen) - t + 1):
            error = np.linalg.lstsq(envelope[:length, None], seen[t : t + length])[1][0]
            score = math.log(piano.START / (piano.LONGEST - piano.SHORTEST + 1)) - error / (2 * piano.VARIANCE)
            options.append((score + best(t + length)[0], ((t, length), *best(t + length)[1])))
        return max(options)

    found = sorted((strike.first, strike.length) for strike in piano.find_events(activations, start.envelopes))
    assert tuple(found) == best(0)[1]
    assert [first for first, _ in found[:2]] == [5, 25]


def test_adapting_moves_towards_the_piano_that_played(start):
    rng = np.random.default_rng(0)
    colour = np.exp(0.6 * np.sin(np.arange(piano.BINS) / 9))
    true = piano.Piano(start.spectra * colour, start.envelopes * np.exp(-np.arange(piano.LONGEST) / 40))
    keys = [30, 39, 43, 46, 53]
    played = [piano.Strike(key, 60 * n + int(rng.integers(20)), 35, 0.8) for key in keys for n in range(8)]
    heard = (piano.expected(played, true.envelopes, 500) @ true.spectra).astype(np.float32)
    learned = piano.transcribe(heard, start)[1]

    def angle(a, b):
        return np.arccos((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))

    assert learned.spectra.shape == (KEYS, piano.BINS)
    for part, stop in ((0, None), (1, 35)):
        before, after = (angle(model[part][keys, :stop], true[part][keys, :stop]) for model in (start, learned))
        assert (after < before).all()
