import csv
import json
import os
import subprocess
import sys

import pytest

from forehear import InputError, Settings
from forehear.io.takes.recorder import Recorder
from forehear.offline.analysis.export import write
from forehear.offline.analyze import Hearing, analyze
from forehear.offline.corpus import read_pieces
from forehear.signals import Midi
from tests.support.digits import same

CHART = "| Dm7 G7 | C^7 % |"


@pytest.fixture
def make(tmp_path):
    def create(name, text=CHART):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return create


def corpus(*names):
    return "".join(json.dumps({"id": name, "root": [0, 7], "type": ["maj", "7"]}) + "\n" for name in names)


def streams(paths, **settings):
    return [m.stream for m in analyze(paths, Settings(**settings)) if m.kind == "event" and m.seq == 0]


def test_every_stream_has_a_name_of_its_own(make):
    paths = [make("a/x/song.txt"), make("b/x/song.txt"), make("solo.txt"), make("solo.lab", "0 1 C"), make("one.txt")]
    paths += [make("pop.jsonl", corpus("p", "q")), make("rock.jsonl", corpus("p", "p"))]
    assert streams(paths) == ["a/x/song", "b/x/song", "solo.txt", "solo.lab", "one", "p", "q", "rock/p", "rock/p-2"]
    assert streams(paths[:2], stream="live") == ["live", "live-2"]


def test_each_file_starts_from_the_style_alone(make):
    surprises = [m.surprise for m in analyze([make("a.txt"), make("b.txt")]) if m.kind == "event"]
    assert len(surprises) == 8
    assert surprises[:4] == surprises[4:]


def test_a_take_is_heard_with_its_own_settings(tmp_path):
    recorder = Recorder(tmp_path, "flute", Settings(mode="melody"), "midi", None, None)
    for n, pitch in enumerate((72, 74, 76)):
        recorder.signal(Midi(n, bytes((0x90, pitch, 80))))
        recorder.signal(Midi(n + 0.9, bytes((0x80, pitch, 0))))
    recorder.close(3.0)
    events = [message for message in analyze(tmp_path) if message.kind == "event"]
    assert [(event.stream, event.pitch) for event in events] == [(recorder.folder.name, p) for p in (72, 74, 76)]


def test_the_command_uses_workers_and_goes_on_after_a_bad_file(make, tmp_path):
    good = [make(f"in/{n}.txt", CHART * n) for n in (9, 1, 5)] + [make("in/c.jsonl", corpus("p", "q"))]
    make("in/3.txt", "| C |\n| Q |")
    command = [sys.executable, "-m", "forehear", "analyze", tmp_path / "in", "--format", "jsonl"]
    done = subprocess.run(command, capture_output=True, text=True)
    expected = [json.loads(json.dumps(message.to_dict())) for message in analyze(sorted(good))]
    assert same(list(map(json.loads, done.stdout.splitlines())), expected)
    assert done.returncode == 2
    assert f"{tmp_path / 'in/3.txt'}: line 2: cannot read the chord 'Q'" in done.stderr
    assert "Traceback" not in done.stderr


class Fragile(Hearing):
    def messages(self, job, label=None):
        if job.name == "fatal":
            os._exit(1)
        if job.name == "huge":
            raise MemoryError
        return super().messages(job, label)


def test_a_file_that_kills_its_worker_is_reported_and_the_rest_go_on(make, tmp_path, caplog):
    paths, out = [make(f"{name}.txt") for name in ("a", "fatal", "huge", "b")], tmp_path / "out.jsonl"
    assert write(paths, Fragile(Settings()), out=out) == 2
    assert {json.loads(line)["stream"] for line in out.read_text().splitlines()} == {"a", "b"}
    assert [message.partition(": failed: ")[0] for message in caplog.messages] == [str(paths[1]), str(paths[2])]


def test_a_bad_line_costs_analysis_one_piece_and_stops_learning(make, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("forehear.io.formats.corpus.MOST_BYTES", 100)
    source = make("c.jsonl", corpus("p") + '{"id": \n' + corpus("q", "long" * 99) + corpus("r").strip())
    assert write([source], Hearing(Settings()), out=tmp_path / "out.csv") == 1
    assert streams(tmp_path / "out.csv") == ["p", "q", "r"]
    assert "line 2: not valid JSON" in caplog.text and "line 4: is longer" in caplog.text
    with pytest.raises(InputError, match="line 2"):
        read_pieces([source])


def test_csv_joins_labels_keeps_text_as_text_and_reads_back(make, tmp_path):
    source, out = make("c.jsonl", corpus('=HYPERLINK("x"),\n', "plain")), tmp_path / "out.csv"
    assert write([source], Hearing(Settings()), out=out) == 0
    with out.open(newline="") as file:
        rows = list(csv.DictReader(file))
    messages = list(analyze(source))
    assert [row["stream"] for row in rows] == ['\'=HYPERLINK("x"),\n'] * 2 + ["plain"] * 2
    assert [float(row["surprise"]) for row in rows] == [m.surprise for m in messages if m.kind == "event"]
    assert [float(row["boundary_strength"]) for row in rows] == [
        m.boundary_strength for m in messages if m.kind == "labels"
    ]
    assert [m.symbol for m in analyze(out) if m.kind == "event"] == ["C:maj", "G:7"] * 2


def test_the_table_shows_events_and_no_control_characters(make, capfd):
    write([make("c.jsonl", corpus("\x1b[2Jtune"))], Hearing(Settings()))
    title, _, first, second, *_, summary, _ = capfd.readouterr().out.splitlines()
    assert title == "?[2Jtune"
    assert (first.split()[:3], second.split()[:3]) == (["0", "0:00.00", "C"], ["1", "0:02.00", "G7"])
    assert summary.startswith("2 events")


def test_nothing_to_hear_is_only_a_warning(make, caplog):
    assert write([make("blank.txt", "Title = Silence")], Hearing(Settings())) == 0
    assert "blank.txt: nothing to hear" in caplog.text


def test_no_input_or_earlier_result_is_lost(make):
    chart, song, result = make("a.txt"), make("b.mid", "precious"), make("old.csv", "")
    write([chart], Hearing(Settings()), out=result)
    earlier = result.read_text()
    for out in (chart, song):
        with pytest.raises(InputError, match=out.name):
            write([chart], Hearing(Settings()), out=out)
    assert write([song], Hearing(Settings()), out=result) == 1
    assert [path.read_text() for path in sorted(chart.parent.iterdir())] == [CHART, "precious", earlier]


def test_textgrids_stay_in_their_folder_and_replace_nothing(make, tmp_path):
    source, mine = make("c.jsonl", corpus("../up", "mine")), make("grids/mine.TextGrid", "annotated")
    assert write([source], Hearing(Settings()), "textgrid", mine.parent) == 1
    with pytest.raises(InputError, match="will not be replaced"):
        write([make("one.jsonl", corpus("one"))], Hearing(Settings()), None, mine)
    assert mine.read_text() == "annotated"
    assert "G:7" in (mine.parent / "_up.TextGrid").read_text()
    with pytest.raises(InputError, match="name a folder"):
        write([source], Hearing(Settings()), "textgrid")
