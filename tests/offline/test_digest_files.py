"""The digest command, and the MIDI and sound that it writes."""

import io
import json

import mido
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from forehear import InputError, Listener, Settings
from forehear.io.results import splice_midi
from forehear.io.results.overwriting import protect
from forehear.io.results.products import SOUND_DIGEST
from forehear.io.sound import splice_audio
from forehear.io.takes.recorder import Recorder
from forehear.offline.analysis.result import hear
from forehear.offline.digest.passages import digest
from forehear.signals import Audio, Control, Midi
from tests.conftest import ROOT
from tests.support.command import forehear, invoke
from tests.support.playing import chord, controller, in_order, note

TRIADS = [(48, 60, 64, 67), (53, 60, 65, 69), (55, 59, 62, 67), (57, 60, 64, 69), (50, 62, 65, 69)]
CHART = "| C | Am | Dm7 | G7 |\n" * 4 + "| Fm | Bb7 | Eb | Ab |\n" * 2


def spliced(signals, spans):
    """What mido reads back, with times from the start."""
    splice_midi.write_passages(signals, spans, file := io.BytesIO())
    now, found = 0.0, []
    for message in mido.MidiFile(file=io.BytesIO(file.getvalue())):
        now += message.time
        found += [] if message.is_meta else [(round(now, 3), message)]
    return found


def performance():
    return in_order(*(chord(TRIADS[n * n % 7 % 5], n, n + 0.95) for n in range(40)))


def test_a_passage_starts_with_the_sound_and_notes_of_its_place():
    signals = in_order(
        controller(0, 0, 2),
        [Midi(0, b"\xc0\x05"), Midi(0.5, b"\xf8"), Midi(3, b"\xe0\x00\x50")],
        *(controller(1 + n / 10, 7, n) for n in range(9)),
        controller(2, 64, 127),
        note(36, 2, 30),  # held right through
        note(38, 2, 30, channel=9),  # a drum is not struck again
        note(60, 9, 10.02),  # the tail of the chord before
        note(64, 10.5, 11),
        note(67, 11.98, 13),  # an early note of the chord after
    )
    assert [(t, message.hex()) for t, message in spliced(signals, [(10, 12)])] == [
        *((0, data) for data in ("B0 00 02", "C0 05", "B0 07 08", "E0 00 50", "B0 40 7F", "90 24 50")),
        *((0.5, "90 40 50"), (1, "80 40 00"), (1.97, "80 24 40"), (1.97, "B0 40 00"), (2, "E0 00 40")),
    ]


def test_notes_that_were_held_when_input_was_lost_stop_there():
    signals = [Midi(0, b"\x90\x3c\x50"), Control(1, "gap")]
    assert [(t, message.type) for t, message in spliced(signals, [(0, 2), (5, 7)])] == [(0, "note_on"), (1, "note_off")]


@given(st.integers(0, 10**6))
def test_nothing_is_left_on_at_any_join(seed):
    random = np.random.default_rng(seed)
    kinds = [
        (0x90, 60),
        (0x90, 62),
        (0x91, 60),
        (0x80, 60),
        (0x81, 60),
        (0xB0, 64),
        (0xB1, 66),
        (0xB0, 123),
        (0xB0, 121),
    ]
    signals = [
        Midi(t, bytes([*kinds[random.integers(len(kinds))], random.choice([0, 40, 127])]))
        for t in np.sort(random.uniform(0, 12, 150)).tolist()
    ]
    found = spliced(signals, [(1, 3), (3, 5), (8, 10)])
    for join in (2, 4, 6):
        on = set()
        for message in (message for t, message in found if t < join - 0.01):
            if message.type == "note_on" and message.velocity:
                assert (message.channel, message.note) not in on
                on.add((message.channel, message.note))
            elif message.type in ("note_on", "note_off"):
                on.remove((message.channel, message.note))
            elif message.is_cc(123) or message.is_cc(121):
                on = {(c, what) for c, what in on if c != message.channel or (what > 63) == message.is_cc(123)}
            elif message.is_cc():
                (on.add if message.value else on.discard)((message.channel, message.control))
        assert not on


@pytest.mark.parametrize(("before", "after"), [("wav", "flac"), ("mp3", "wav"), ("flac", "ogg"), ("ogg", "mp3")])
def test_joins_in_sound_do_not_click(tmp_path, before, after):
    rate = 44_100
    wave = 0.8 * np.cos(2 * np.pi * 211 * np.arange(8 * rate) / rate)
    soundfile.write(source := tmp_path / f"in.{before}", np.column_stack([wave, -wave / 2]), rate)
    splice_audio.write_passages(source, [(0, 1.5), (3.0012, 4.0012), (6.5, 8)], out := tmp_path / f"out.{after}")
    sound, found_rate = soundfile.read(out)
    assert (found_rate, sound.shape) == (rate, (4 * rate, 2))
    assert np.abs(np.diff(sound[:, 0], prepend=0, append=0)).max() < 1.5 * np.abs(np.diff(wave)).max()
    # The second passage is itself, from its very start.
    first, start = round(3.0012 * rate), round((1.5 + splice_audio.FADE) * rate)
    assert sound[start : start + 20_000, 1] == pytest.approx(-wave[first : first + 20_000] / 2, abs=0.04)


def test_a_take_of_sound_is_cut_sample_for_sample(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 40_000).astype(np.float32)
    recorder = Recorder(tmp_path, "talk", Settings(mode="speech"), "audio", 8000, None)
    recorder.signal(Audio(0, noise, 8000))
    recorder.close(5)
    splice_audio.write_passages(recorder.folder, [(2, 4)], tmp_path / "out.wav")
    assert np.array_equal(soundfile.read(tmp_path / "out.wav", dtype="float32")[0][240:9000], noise[16_000:24_760])
    with pytest.raises(InputError, match="is part of a take"):
        protect(recorder.folder / "audio.wav", SOUND_DIGEST, [recorder.folder])


def test_a_take_gives_what_it_recorded_unless_asked_to_listen_otherwise(tmp_path):
    settings = Settings(mode="chords")
    recorder, listener = Recorder(tmp_path, "piano", settings, "midi", None, None), Listener(settings, stream="live")
    said = [message for signal in performance() for message in listener.feed(signal)]
    said += listener.advance(40) + listener.close()
    for signal in performance():
        recorder.signal(signal)
    for message in said:
        recorder.message(message.to_dict())
    recorder.close(40)
    assert hear(recorder.folder).messages == hear(recorder.folder, mode="chords").messages == said
    assert hear(recorder.folder, mode="melody").mode == "melody"
    spans = digest(hear(recorder.folder), 10).segments
    stored = recorder.folder / "messages.jsonl"
    lines = stored.read_bytes().splitlines(keepends=True)
    for damaged in (lines[:-2], lines[5:], [*lines, b'{"kind":']):
        stored.write_bytes(b"".join(damaged))
        again = hear(recorder.folder)
        assert (again.messages[0].stream, digest(again, 10).segments) == (recorder.folder.name, spans)


def test_a_chart_is_played_as_the_chords_that_it_names(tmp_path):
    (chart := tmp_path / "tune.txt").write_text(CHART)
    found = digest(hear(chart), 20)
    found.save(tmp_path / "out.mid")
    names = [name for segment in found.segments for name in segment.heard]
    struck = {}
    for message in (played := mido.MidiFile(tmp_path / "out.mid")):
        if message.type == "note_on" and message.velocity:
            struck.setdefault(len(struck) + 1 if message.note < 48 else len(struck), set()).add(message.note % 12)
    assert played.length == pytest.approx(found.seconds, abs=0.05)
    assert len(struck) == len(names)
    assert struck[names.index("D:min7") + 1] == {2, 5, 9, 0}


def test_the_command_learns_writes_and_keeps_its_input(tmp_path):
    with (source := tmp_path / "a.mid").open("wb") as file:
        splice_midi.write_passages(performance(), [(0, 40)], file)
    content, out, taste = source.read_bytes(), tmp_path / "out.mid", tmp_path / "taste"
    done = forehear(
        "digest", source, "--seconds", 10, "--json", "-o", out, "--mark", "0:10-0:18", "--save-weights", taste
    )
    said = json.loads(done.stdout)
    assert 3 <= said["seconds"] <= 10
    assert mido.MidiFile(out).length == pytest.approx(said["seconds"], abs=0.1)
    assert json.loads(forehear("digest", source, "--seconds", 10, "--json", "--weights", taste).stdout) == said
    (link := tmp_path / "link.mid").symlink_to(source)
    for args, cause in (
        (["-o", link], "is one of the files to read"),
        (["-o", tmp_path / "out.wav"], "must end in .mid"),
        (["--mark", "1-9", "--save-weights", source], "cannot go under"),
        (["--seconds", "nan"], "a second or more"),
    ):
        refused = forehear("digest", source, *args)
        assert (refused.returncode, cause in refused.stderr, source.read_bytes()) == (2, True, content)


def test_one_piece_of_several_is_chosen_by_name(tmp_path):
    pieces = [{"id": name, "root": [root] * 4, "type": ["maj"] * 4} for name, root in (("one", 0), ("two", 2))]
    (corpus := tmp_path / "c.jsonl").write_text("".join(json.dumps(piece) + "\n" for piece in pieces))
    assert hear(corpus, piece="two").rows[0].event.symbol == "D:maj"
    with pytest.raises(InputError, match=r"2 pieces \(one, two\)"):
        hear(corpus)


@pytest.mark.parametrize("suffix", SOUND_DIGEST.suffixes)
def test_a_digest_of_sound_replaces_an_earlier_one_but_no_recording(suffix, tmp_path):
    recording, earlier = tmp_path / f"played{suffix}", tmp_path / f"digest{suffix}"
    soundfile.write(recording, np.zeros(48_000), 16_000, format=splice_audio.FORMATS[suffix])
    splice_audio.write_passages(recording, [(0.5, 2.0)], earlier)
    protect(earlier, SOUND_DIGEST)
    with pytest.raises(InputError, match="will not be replaced"):
        protect(recording, SOUND_DIGEST)


def test_the_terminal_shows_chords_by_name(capfd):
    invoke("digest", ROOT / "examples/turnaround.txt", "--seconds", 6)
    assert "Am7 Dm7 G7" in capfd.readouterr().out


@pytest.mark.parametrize("mode", ["chords", "melody"])
def test_the_command_follows_no_beat_and_finds_the_same_passages(mode, tmp_path):
    with (source := tmp_path / "a.mid").open("wb") as file:
        splice_midi.write_passages(performance(), [(0, 40)], file)
    tracked, untracked = (hear(source, Settings(mode=mode, metre={"track_beat": on})) for on in (True, False))
    assert tracked.of_kind("beat")
    assert not untracked.of_kind("beat")
    assert untracked.of_kind("event") == tracked.of_kind("event")
    said = forehear("digest", source, "--seconds", 10, "--json", "--mode", mode).stdout
    assert json.loads(said) == digest(tracked, 10).to_dict()
