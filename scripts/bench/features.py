"""Times every feature through each interface, on a small input and ten times as much.

python -m scripts.bench.features DATA

docs/figures.md has an excerpt. Python is a second call in a warm process and the command line includes start-up,
both by the clock. Live is the processor time of `replay`, sped up, with its start-up and its broker.
"""

import resource
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from forehear import Settings, analyze, digest, hear, report
from forehear.config.preset import load_preset
from forehear.io import files
from forehear.io.results.splice_midi import write_passages
from forehear.offline.corpus import Corpus, read_pieces
from forehear.offline.evaluate import evaluate
from forehear.offline.training.selection import select
from forehear.offline.training.style import train
from forehear.offline.transcription.transcribe import transcribe
from scripts.bench.prediction import plain


def midi(data, out, minutes):
    signals, start = [], 0.0
    for path in sorted((data / "train/performances/vienna4x22").glob("*.mid")):
        source = next(files.read(path))
        signals += [replace(signal, t=signal.t + start) for signal in source.signals]
        start += source.end
    with out.open("wb") as file:
        write_passages(signals, [(0, 60 * minutes)], file)
    return out


def sound(paths, out, minutes):
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    soundfile.write(out, np.resize(samples, int(60 * minutes * 16_000)), 16_000)
    return out


def charts(data, out, count):
    out.write_text("\n".join((data / "train/chords/jazz_irb.jsonl").read_text().splitlines()[:count]))
    return out


def features(data, folder, times):
    """Each is a name, a call from Python, a command, and whether the command can also be replayed."""
    piano = midi(data, folder / "piano.mid", 3 * times)
    corpus = charts(data, folder / "charts.jsonl", 30 * times)
    speech = sound(sorted((data / "train/speech/open-en").glob("libri*.o*"))[:90], folder / "speech.wav", times)
    chords = sound(sorted((data / "check/audio/chords").glob("maps*.flac")), folder / "chords.wav", times)
    solo = sound(sorted((data / "check/audio/solo").glob("*.flac")), folder / "solo.wav", times)

    def hearing(name, path, mode):
        settings = Settings(mode=mode)
        return name, lambda: list(analyze([path], settings)), ["analyze", path, "--mode", mode], path != corpus

    def pieces():
        return read_pieces([corpus])

    def other(name, call, *args):
        return name, call, args, False

    default, hedges = (load_preset(name, "chords") for name in ("default", "hedges"))
    page, notes, style = folder / "page.html", folder / "notes.mid", folder / "style"
    transcribing = partial(transcribe, chords, notes, "network", Settings())
    return [
        hearing("MIDI to chords, 3 min", piano, "chords"),
        hearing("MIDI to melody, 3 min", piano, "melody"),
        hearing("speech, 1 min", speech, "speech"),
        hearing("audio to chords, 1 min", chords, "chords"),
        hearing("audio to melody, 1 min", solo, "melody"),
        hearing("`analyze`, 30 charts", corpus, "chords"),
        other("`transcribe`, 1 min", transcribing, "transcribe", chords, "-o", notes),
        other("`digest`, 3 min of MIDI", lambda: digest(hear(piano), 30), "digest", piano, "--seconds", 30),
        other("`report`, 3 min of MIDI", lambda: report(hear(piano), out=page), "report", piano, "-o", page),
        other("`train`, 30 charts", lambda: train(Corpus.from_pieces(pieces()), default), "train", corpus, "-o", style),
        other("`evaluate`, 30 charts", lambda: evaluate(pieces(), default), "evaluate", corpus),
        other("`evaluate` with `hedges`", lambda: evaluate(pieces(), hedges), "evaluate", corpus, "--preset", "hedges"),
        other("`select`, 30 charts", lambda: select(Corpus.from_pieces(pieces()), hedges), "select", corpus),
    ]


def seconds(work, *args):
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def command(*args):
    subprocess.run([sys.executable, "-m", "forehear", *map(str, args)], check=True, capture_output=True)


def live(folder, *args):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        (config := folder / "live.toml").write_text(f"mqtt.local_port = {probe.getsockname()[1]}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command("replay", *args, "--speed", 100, "--no-monitor", "--config", config)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(data):
    unit = min(seconds(plain, [np.random.default_rng(0).integers(0, 7, 10_000)]) for _ in range(3))

    def cell(values):
        return ", ".join(f"{value:.2f} ({value / unit:.1f})" for value in values)

    print(f"In brackets: times the {unit:.2f} s that a plain-Python PPM takes over 10,000 events.\n")
    print("| feature, small input | Python | command line | live |\n|---|---|---|---|")
    print(f"| `--help` | | {cell([min(seconds(command, '--help') for _ in range(3))])} | |")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for pair in zip(features(data, Path(small), 1), features(data, Path(large), 10), strict=True):
            pair[0][1]()
            python = [seconds(call) for _, call, _, _ in pair]
            line = [seconds(command, *args) for _, _, args, _ in pair]
            played = [live(Path(small), *args[1:]) for _, _, args, replayed in pair if replayed]
            print(f"| {pair[0][0]} | {cell(python)} | {cell(line)} | {cell(played)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
