"""Time reading each format at two sizes, as a ratio to a library that only splits the same file into records.

With --analyze, time that command on one three-minute MIDI file, and on many with one core and with two.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import mido

from forehear.io.files import read

CHORDS = ["Dm7", "G7", "C^7", "A7b9", "F#m7b5", "Bb/D"]


def write_midi(path: Path, count: int) -> None:
    track = mido.MidiTrack()
    for pitch in random.choices(range(40, 90), k=count):
        track += [mido.Message("note_on", note=pitch, time=10), mido.Message("note_off", note=pitch, time=50)]
    mido.MidiFile(tracks=[track]).save(path)


def write_corpus(path: Path, count: int) -> None:
    piece = {"root": random.choices(range(12), k=100), "type": ["min7", "7"] * 50, "pos": [0, 4] * 50, "bar": [8] * 100}
    path.write_text("".join(json.dumps({"id": n, **piece}) + "\n" for n in range(count // 100)))


def write_chart(path: Path, count: int) -> None:
    path.write_text("".join("| {} {} | {} {} |\n".format(*random.choices(CHORDS, k=4)) for _ in range(count // 4)))


def write_rows(path: Path, count: int) -> None:
    text = "start,end,chord\n" + "".join(f"{n},{n + 1},{random.choice(CHORDS)}\n" for n in range(count))
    path.write_text(text.replace(",", " ") if path.suffix == ".lab" else text)


def split_rows(path: Path) -> object:
    return list(csv.reader(path.read_text().splitlines()))


def ours(path: Path) -> object:
    return [source.piece or list(source.signals) for source in read(path)]


def seconds(function: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    function(path)
    return time.process_time() - start


CASES = [
    (".mid", write_midi, "mido", lambda path: list(mido.MidiFile(path))),
    (".jsonl", write_corpus, "json", lambda path: list(map(json.loads, path.read_text().splitlines()))),
    (".txt", write_chart, "csv", split_rows),
    (".lab", write_rows, "csv", split_rows),
    (".csv", write_rows, "csv", split_rows),
]


def reading(folder: Path) -> None:
    print("format   events  us/event  time / baseline's")
    for suffix, create, name, baseline in CASES:
        for count in (5_000, 50_000):
            create(path := folder / f"file{suffix}", count)
            took = min(seconds(ours, path) for _ in range(3))
            print(f"{suffix:<7} {count:>7} {took / count * 1e6:9.1f}  {took / seconds(baseline, path):.2f} x {name}")


def write_song(path: Path) -> None:
    """Three minutes and 1,440 notes: a chord every second, under a tune in semiquavers and quavers."""
    timed = []
    for second in range(180):
        root, third = random.choice([(48, 4), (50, 3), (53, 4), (55, 4), (57, 3)])
        notes = [(root + step, 0, 900) for step in (0, third, 7)]
        notes += [(root + 24 + random.choice([0, 2, third, 7]), start, 110) for start in (0, 240, 360, 480, 720)]
        for pitch, start, length in notes:
            tick = 960 * second + start + random.randrange(10)
            timed += [(tick, "note_on", pitch), (tick + length, "note_off", pitch)]
    timed.sort()
    times = [later[0] - earlier[0] for earlier, later in pairwise([(0,), *timed])]
    track = [mido.Message(kind, note=pitch, time=time) for (_, kind, pitch), time in zip(timed, times, strict=True)]
    mido.MidiFile(tracks=[mido.MidiTrack(track)]).save(path)


def run(code: str, *args: object, cores: int = 0) -> tuple[float, float, float]:
    """Seconds of wall time, of processor time, and of the first process's processor time, which is the serial part."""
    pin = f"os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}]); " if cores else ""
    code = f"import atexit, os, time; atexit.register(lambda: print(time.process_time())); {pin}{code}"
    before, start = os.times(), time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, *map(str, args)], stdout=subprocess.PIPE, check=True)
    wall, after = time.perf_counter() - start, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4]), float(done.stdout)


def analysis(folder: Path, count: int) -> None:
    (songs := folder / "songs").mkdir()
    for n in range(count):
        write_song(songs / f"{n}.mid")
    command = "from forehear.cli.app import main; main()", "analyze", "-o", folder / "out.jsonl"
    wall, busy, _ = min(run(*command, songs / "0.mid") for _ in range(4))
    usual = min(run("import numba")[1] for _ in range(2))
    print(f"one file: {wall:.2f} s (target: 2); {busy:.2f} s of processor, {busy / usual:.1f} times `import numba`")
    one, two = (run(*command, songs, cores=cores) for cores in (1, 2))
    for name, (wall, busy, serial) in (("one core", one), ("two cores", two)):
        print(f"{count} files, {name}: {wall:.1f} s; {busy:.1f} s of processor, {serial:.2f} s of it serial")
    _, busy, serial = two
    print(f"two cores are {one[0] / two[0]:.2f} times as fast (target: 1.7 at 1,000 files)")
    print(f"by processor time alone, as Amdahl's law has it: {one[1] / (serial + (busy - serial) / 2):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--analyze", type=int, metavar="FILES", help="time the command instead (Linux, when idle)")
    count = parser.parse_args().analyze
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        if count:
            analysis(Path(folder), count)
        else:
            reading(Path(folder))
