import select
import socket
import sys

import av
import numpy as np
import pytest
import soundfile

from forehear import InputError, analyze
from forehear.io.sound import decoding, splice_audio
from forehear.io.sound.audio_file import BLOCK, read_audio
from tests.conftest import ROOT

MEMO = ROOT / "tests/sound/talk.m4a"
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (100_000, 2))


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 44100, 2), ("a.flac", 96000, 1), ("ü b.aiff", 8000, 6), ("a.caf", 48000, 3)],
)
def test_channels_are_mixed_in_blocks_that_follow_each_other(tmp_path, name, rate, channels):
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (2 * BLOCK + 5, channels))
    soundfile.write(tmp_path / name, sound, rate)
    source = read_audio(tmp_path / name)
    found = list(source.signals)
    assert (source.medium, source.end) == ("audio", len(sound) / rate)
    assert [(block.t, block.rate) for block in found] == [(n * BLOCK / rate, rate) for n in range(3)]
    assert np.allclose(np.concatenate([block.samples for block in found]), sound.mean(axis=1), atol=1e-4)


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3"])
def test_lossy_formats_are_read(tmp_path, name):
    sound = 0.3 * np.sin(np.arange(100_000) / 10)
    soundfile.write(tmp_path / name, sound, 22050)
    found = np.concatenate([block.samples for block in read_audio(tmp_path / name).signals])
    assert np.std(found - sound) < 0.02


def test_broken_files_are_named(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "folder.wav").mkdir()
    (tmp_path / "text.m4a").write_text("not audio")
    (tmp_path / "cut.m4a").write_bytes(MEMO.read_bytes()[:9000])
    soundfile.write(tmp_path / "slow.wav", np.zeros(9), 10)
    soundfile.write(tmp_path / "cut.flac", np.random.default_rng(0).uniform(-1, 1, 200_000), 16000)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:150_000])
    for path in [*tmp_path.iterdir(), tmp_path / "missing.wav"]:
        with pytest.raises(InputError, match=path.name):
            list(read_audio(path).signals)


def heard(path):
    return np.concatenate([block.samples for block in read_audio(path).signals])


@pytest.mark.parametrize(("gains", "mixed"), [((1, -1), 1), ((0, 1), 0.5), ((0, -0.5, 1), 0.5)])
def test_an_inverted_or_dead_channel_does_not_cancel_the_sound(tmp_path, gains, mixed):
    sound = np.concatenate((np.zeros(2 * BLOCK), 0.3 * np.sin(np.arange(9000) / 10)))
    soundfile.write(tmp_path / "a.wav", np.outer(sound, gains), 16000, "FLOAT")
    assert np.allclose(heard(tmp_path / "a.wav"), mixed * sound, atol=1e-6)


def test_a_flac_written_through_a_pipe_has_its_true_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.zeros(80_000), 16000)
    content = path.read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])  # the count of samples, where 0 means unknown
    assert read_audio(path).end == 5


PLAIN = [
    *[("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_16", "FLOAT", "ULAW")],
    *[(form, "PCM_24", "FILE") for form in ("WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST")],
    *[("WAV", "PCM_16", "BIG"), ("AIFF", "PCM_16", "LITTLE"), ("CAF", "FLOAT", "LITTLE")],
]


def crashed(path, stated, **form):
    """What the whole of `NOISE` sounds like. The file is left with the header that it had after `stated` frames."""
    soundfile.write(path, NOISE[:stated], 16000, **form)
    early = path.read_bytes()
    soundfile.write(path, NOISE, 16000, **form)
    whole, content = heard(path), path.read_bytes()
    header = {"FLAC": 42, "IMA_ADPCM": 60}.get(form.get("subtype") or form["format"])
    header = header or len(early) - stated * (len(content) - len(early)) // (len(NOISE) - stated)
    path.write_bytes(early[:header] + content[header:])
    return whole


@pytest.mark.parametrize("stated", [0, 32_000])
@pytest.mark.parametrize(("form", "subtype", "endian"), PLAIN)
def test_all_is_heard_of_a_recording_whose_recorder_died(tmp_path, no_extra, caplog, form, subtype, endian, stated):
    whole = crashed(path := tmp_path / "a.wav", stated, format=form, subtype=subtype, endian=endian)
    assert not caplog.text
    path.write_bytes(path.read_bytes()[:-1])
    assert np.array_equal(heard(path), whole[:-1]) and read_audio(path).end == (len(whole) - 1) / 16000
    assert form in ("W64", "NIST") or f"says {stated / 16000:.1f} s, but it holds 6.2 s" in caplog.text


@pytest.mark.parametrize("form", [{"format": "FLAC"}, {"format": "WAV", "subtype": "IMA_ADPCM"}])
def test_so_it_is_of_compressed_sound(tmp_path, form):
    whole = crashed(path := tmp_path / "a.wav", 16_000, **form)
    assert heard(path) == pytest.approx(whole, abs=0.002)


def test_a_flac_that_was_never_closed_is_heard_up_to_its_last_whole_frame(tmp_path, no_extra):
    with soundfile.SoundFile(tmp_path / "open.flac", "w", 16000, 2) as file:
        file.write(NOISE)
        (path := tmp_path / "a.flac").write_bytes((tmp_path / "open.flac").read_bytes()[:-100])
    assert 90_000 < len(found := heard(path)) == read_audio(path).end * 16000
    assert found == pytest.approx(NOISE.mean(axis=1)[: len(found)], abs=1e-4)


@pytest.mark.parametrize(
    "tail",
    [
        b"LIST" + (90_000).to_bytes(4, "little") + NOISE.tobytes()[:90_000],
        b"\0iXML" + (3000).to_bytes(4, "little") + b"<x/>" * 750,
        b"ID3\3\0" + NOISE.tobytes()[:90_000],
        bytes(400),
    ],
    ids=["list", "padded", "picture", "sector"],
)
def test_tags_after_the_sound_are_not_heard(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.wav", NOISE, 16000)
    path.write_bytes(path.read_bytes() + tail)
    assert len(heard(path)) == len(NOISE)


def test_a_digest_is_cut_from_beyond_the_stated_end(tmp_path):
    crashed(path := tmp_path / "a.wav", 16_000, format="WAV", subtype="FLOAT")
    splice_audio.write_passages(path, [(0.5, 1), (5, 6)], tmp_path / "out.wav")
    assert soundfile.read(tmp_path / "out.wav")[0][9000:20_000] == pytest.approx(NOISE[80_520:91_520], abs=1e-6)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_joined_files_are_heard_to_their_end_or_refused(tmp_path, monkeypatch, name):
    sound = np.random.default_rng(0).uniform(-0.3, 0.3, 10 * 48000)
    soundfile.write(path := tmp_path / name, sound, 48000)
    whole = path.read_bytes()
    soundfile.write(path, sound[::-1], 48000)
    path.write_bytes(whole + path.read_bytes())
    assert read_audio(path).end == len(heard(path)) / 48000 == pytest.approx(20, abs=0.1)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"only up to 10\.0 s.*forehear\[media\]"):
        read_audio(path)


def test_an_mp3_with_a_picture_or_without_its_end_is_heard(tmp_path, no_extra):
    soundfile.write(path := tmp_path / "a.mp3", np.random.default_rng(0).uniform(-0.3, 0.3, 20 * 48000), 48000)
    whole = path.read_bytes()
    path.write_bytes(whole + b"APETAGEX" + bytes(50_000))
    assert read_audio(path).end == 20
    path.write_bytes(whole[: len(whole) // 2])
    assert read_audio(path).end == len(heard(path)) / 48000 < 11


def test_a_damaged_sample_costs_one_sample_of_one_channel(tmp_path, caplog):
    sound = np.outer(0.3 * np.sin(np.arange(48_000) / 10), (1, -1))
    clean = sound[:, 0].copy()
    sound[[16_000, 20_000, 30_000], 1] = np.nan, 1e30, -np.inf
    clean[[16_000, 20_000, 30_000]] /= 2
    soundfile.write(tmp_path / "a.wav", sound, 16000, "FLOAT")
    assert heard(tmp_path / "a.wav") == pytest.approx(clean, abs=1e-6)
    assert caplog.text.count("damaged samples, the first at 1.0 s") == 1


def encode(path, codec, form=None, skip=range(0), **options):
    """Three seconds of a tone, without the packets in `skip`."""
    with av.open(str(path), "w", form, options=options) as file:
        stream = file.add_stream(codec, 48000, layout="stereo")
        tone = np.tile(0.3 * np.sin(2 * np.pi * 440 * np.arange(3 * 48000) / 48000), (2, 1)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(tone, "fltp", "stereo")
        frame.sample_rate, frame.pts = 48000, 0
        file.mux([packet for n, packet in enumerate(stream.encode(frame) + stream.encode(None)) if n not in skip])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        *((name, "aac", None) for name in ("ü b.m4a", "a.mov", "a.MP4", "a.aac")),
        ("a.m4a", "alac", None),
        ("a.mkv", "flac", None),
        ("a.webm", "libopus", None),
        ("from a browser.wav", "libopus", "webm"),
    ],
)
def test_what_phones_and_browsers_record_is_heard(tmp_path, name, codec, form):
    source = read_audio(path := encode(tmp_path / name, codec, form))
    found = heard(path)
    assert source.end == len(found) / 48000 == pytest.approx(3, abs=0.05)
    assert np.abs(np.fft.rfft(found[24_000:72_000])).argmax() == 440
    assert found[24_000:72_000].std() == pytest.approx(0.3 / np.sqrt(2), rel=0.05)


def test_a_webm_with_no_length_a_pause_and_no_end_keeps_its_time(tmp_path):
    path = encode(tmp_path / "a.webm", "libopus", skip=range(50, 100), live="1")
    path.write_bytes(path.read_bytes()[:-500])
    found = heard(path)
    assert 2.7 < len(found) / 48000 < 3
    assert not found[50_000:94_000].any() and found[100_000:120_000].std() > 0.15


def test_a_voice_memo_is_analyzed_and_digested(tmp_path):
    assert sum(message.kind == "event" for message in analyze(MEMO)) >= 8
    splice_audio.write_passages(MEMO, [(0.5, 2)], tmp_path / "out.flac")
    assert soundfile.info(tmp_path / "out.flac").duration == pytest.approx(1.5, abs=1e-3)


def test_without_the_extra_a_memo_says_what_to_install(no_extra):
    with pytest.raises(InputError, match=r"talk\.m4a.*pip install 'forehear\[media\]'"):
        read_audio(MEMO)


@pytest.mark.parametrize("suffix", [".m4a", ".wav"])
def test_a_playlist_under_a_recordings_name_opens_nothing(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "other.aac", "aac")
    with socket.create_server(("127.0.0.1", 0)) as server:
        playlists = ["ffconcat version 1.0\nfile other.aac\n"]
        for place in ("other.aac", f"http://127.0.0.1:{server.getsockname()[1]}/a.aac"):
            playlists.append(f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{place}\n#EXT-X-ENDLIST\n")
        for text in playlists:
            (path := tmp_path / f"a{suffix}").write_text(text)
            with pytest.raises(InputError, match="cannot be read as audio"):
                decoding.open_sound(path)
        assert not select.select([server], [], [], 0)[0]
