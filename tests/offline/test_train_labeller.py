import mido
import numpy as np
import pytest

from forehear.adapters.chords.labeller import untrained
from forehear.errors import InputError
from forehear.io.store import stored
from forehear.offline.training.labeller import read_labelled, train_labeller
from forehear.symbols import ROOTS
from tests.support.playing import chord, events, in_order, names


def song(roots):
    """Major triads and minor sevenths in turn."""
    shapes = (0, 16, 19), (0, 15, 19, 22)
    return in_order(*(chord([43 + root + each for each in shapes[n % 2]], n, n + 0.9) for n, root in enumerate(roots)))


def write(path, signals):
    times = np.diff([0] + [round(signal.t * 960) for signal in signals]).tolist()
    track = [mido.Message.from_bytes(signal.data, time) for signal, time in zip(signals, times, strict=True)]
    mido.MidiFile(tracks=[mido.MidiTrack(track)]).save(path)
    return path


def own_names(roots):
    """As someone would label the song who hears each minor seventh as a sixth chord."""
    return [f"{ROOTS[(43 + root + 3 * (n % 2)) % 12]}:{('maj', 'maj6')[n % 2]}" for n, root in enumerate(roots)]


def test_a_labeller_learns_its_owners_names(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(3):
        roots = rng.integers(12, size=30).tolist()
        write(tmp_path / f"{n}.mid", song(roots))
        (tmp_path / f"{n}.lab").write_text("".join(f"{k} {k + 1} {name}\n" for k, name in enumerate(own_names(roots))))
    train_labeller([tmp_path], tmp_path / "mine")
    roots = rng.integers(12, size=12).tolist()
    assert names(events(song(roots))) != own_names(roots)
    assert names(events(song(roots), chords={"labeller": tmp_path / "mine"})) == own_names(roots)


def test_an_untrained_labeller_is_the_shipped_one(tmp_path):
    stored.save(tmp_path / "blank", "labeller", untrained()._asdict())
    music = [chord((48 + root, 55 + root, 64 + root), n, n + 1, roll=0.2) for n, root in enumerate((0, 5, 7, 2))]
    assert names(events(*music, chords={"labeller": tmp_path / "blank"})) == names(events(*music))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".lab", "\ufeff# mine\r\n1.5\t3\tD-7\r\n\r\n0 1.5 C\r\n"),
        (".tsv", "\ufeffstart_s\tend_s\troot\ttype\r\n0\t1.5\t0\tmaj\r\n1.5\t3\t2\tmin7\r\n\r\n"),
    ],
)
def test_labels_as_people_save_them(tmp_path, suffix, text):
    path = write(tmp_path / "take.mid", song([0]))
    path.with_suffix(suffix).write_bytes(text.encode())
    assert read_labelled(path)[1] == [(0, 1.5, 1), (1.5, 3, 27)]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".txt", "", "take.mid: has no labels"),
        (".lab", "0 1 C\n1 2 Q7\n", "take.lab: line 2"),
        (".lab", "0 C\n", "line 1: needs a start"),
        (".lab", "2 1 C\n", "ends before"),
        (".lab", "50 60 C\n", "no MIDI notes with labelled chords"),
        (".tsv", "a\tb\n", "needs the columns"),
        (".tsv", "start_s\tend_s\troot\ttype\n0\t1\t12\tmaj\n", "line 2: the root"),
    ],
)
def test_bad_labels_are_refused_by_name(tmp_path, suffix, text, cause):
    path = write(tmp_path / "take.mid", song([0]))
    path.with_suffix(suffix).write_text(text)
    with pytest.raises(InputError, match=cause):
        train_labeller([path], tmp_path / "mine")
    assert not (tmp_path / "mine").exists()


def test_a_broken_labeller_is_refused(tmp_path):
    stored.save(tmp_path / "odd", "labeller", {"vertical": np.zeros(3, np.float32)})
    for name in "odd", "missing":
        with pytest.raises(InputError, match=name):
            events(song([0]), chords={"labeller": tmp_path / name})
