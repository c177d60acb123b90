import mido
import pytest
from mido import Message, MetaMessage

from forehear.errors import InputError
from forehear.io.files import read
from forehear.signals import Control, Midi

NOTE = bytes.fromhex("00 90 3c 40  60 3c 00  00 ff 2f 00")


def chunk(name, body):
    return name + len(body).to_bytes(4) + body


def smf(*tracks, kind=1, division=96):
    header = chunk(b"MThd", kind.to_bytes(2) + len(tracks).to_bytes(2) + division.to_bytes(2))
    return header + b"".join(chunk(b"MTrk", track) for track in tracks)


@pytest.fixture
def signals(tmp_path):
    def parse(content, clock=False):
        (tmp_path / "take.mid").write_bytes(content)
        (source,) = read(tmp_path / "take.mid", clock=clock)
        return list(source.signals)

    return parse


def test_every_file_that_mido_reads_gives_the_same_messages(data):
    compared = 0
    for path in sorted((data / "formats/midi").glob("*.mid")):
        if any(word in path.name for word in ("smpte-2", "smpte-3", "non-midi", "status-sysex", "type-2", "Format2")):
            continue
        now, expected = 0, []
        for message in mido.MidiFile(path):
            now += message.time
            expected += [] if message.is_meta else [(pytest.approx(now), bytes(message.bytes()))]
        (source,) = read(path)
        assert [(signal.t, signal.data) for signal in source.signals] == expected, path
        assert source.end == pytest.approx(now)
        compared += 1
    assert compared > 25


def test_wrappers_unknown_chunks_and_padding(signals):
    plain = smf(NOTE)
    expected = [Midi(0, b"\x90\x3c\x40"), Midi(0.5, b"\x90\x3c\x00")]
    riff = b"RIFF\0\0\0\0RMIDdata" + len(plain).to_bytes(4, "little") + plain + b"LIST\4\0\0\0INFO"
    for content in (plain, riff, plain[:14] + chunk(b"XFIH", b"abc") + plain[14:], plain + b"\x1a" * 9, plain[:-1]):
        assert signals(content) == expected


@pytest.mark.parametrize(("frames", "seconds"), [(24, 1), (25, 0.96), (29, 24 / 29.97), (30, 0.8)])
def test_smpte_time_ignores_tempo(signals, frames, seconds):
    content = smf(bytes.fromhex("00 ff 51 03 01 00 00") + NOTE, division=(256 - frames) << 8 | 4)
    assert signals(content)[1].t == pytest.approx(seconds, rel=1e-5)


def test_running_status_survives_sysex(signals):
    found = signals(smf(bytes.fromhex("00 90 3c 40  00 f0 02 7e f7  60 3c 00")))
    assert [signal.data.hex() for signal in found] == ["903c40", "f07ef7", "903c00"]


def test_type_2_tracks_are_pieces_in_turn(signals):
    found = signals(smf(NOTE, NOTE, kind=2))
    assert [signal.t for signal in found] == [0, 0.5, 0.5, 0.5, 1]
    assert found[2] == Control(0.5, "piece")


def test_the_clock_follows_tempo_and_precedes_notes(signals, tmp_path):
    track = [
        MetaMessage("time_signature", numerator=6, denominator=8),
        MetaMessage("set_tempo", tempo=333_333, time=50),
    ]
    track += [Message("note_on", time=50), MetaMessage("end_of_track", time=100)]
    mido.MidiFile(ticks_per_beat=100, tracks=[mido.MidiTrack(track)]).save(tmp_path / "x.mid")
    found = signals((tmp_path / "x.mid").read_bytes(), clock=True)
    assert found[:4] == [Midi(0, b"\xfa"), Control(0, "metre", "6/8"), Control(0, "downbeat"), Midi(0, b"\xf8")]
    assert len(found) == 3 + 48 + 1
    tick, note = found[3 + 24 : 3 + 26]
    assert (tick.data, note.data[0], tick.t) == (b"\xf8", 0x90, note.t)
    assert note.t == pytest.approx(0.25 + 0.333333 / 2)


def test_no_time_signature_means_no_metre(signals):
    assert not any(isinstance(signal, Control) for signal in signals(smf(NOTE), clock=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"not music", "not a MIDI file"),
        (smf(NOTE)[:16], "cut short"),
        (smf(NOTE)[:-4], "track 1 .* cut short"),
        (smf(NOTE, NOTE)[: len(smf(NOTE))], "1 of its 2 tracks"),
        (smf(b"\0\x3c\x40"), "damaged"),
        (smf(NOTE, division=0), "no unit of time"),
        (smf(b"\xff\xff\xff\x7f\x90\x3c\x40", division=1), "lasts longer"),
    ],
)
def test_broken_files(signals, content, cause):
    with pytest.raises(InputError, match=rf"take\.mid: .*{cause}"):
        signals(content)
