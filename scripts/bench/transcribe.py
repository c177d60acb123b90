"""Processor time of listening to audio, live and from files.

    python -m scripts.bench.transcribe DATA [PYTHON]

PYTHON is an interpreter with basic-pitch and onnxruntime, to compare with on the same files. Loading is not timed.
"""

import subprocess
import sys
import time
from pathlib import Path

import soundfile
import soxr

from forehear import Listener
from forehear.config.settings import Settings
from forehear.io.sound.audio_file import read_audio
from forehear.offline.transcription.transcribe import by_network, by_piano_model, to_midi
from forehear.signals import Audio

RIVAL = """
import sys, time, onnxruntime
from basic_pitch import ICASSP_2022_MODEL_PATH as path, inference
model, options = inference.Model(path), onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # a pool of threads spins, which would count against it
model.model = onnxruntime.InferenceSession(str(path), options)
inference.predict(sys.argv[1], model)
began = time.process_time()
for name in sys.argv[1:]:
    inference.predict(name, model)
print(time.process_time() - began)
"""


def live(path: Path, mode: str, milliseconds: int) -> float:
    """The share of a core that a whole `Listener` takes, fed at 48 kHz as by a sound card."""
    samples, size = soxr.resample(*soundfile.read(path, dtype="float32"), 48_000), 48 * milliseconds
    blocks = [Audio(n / 48_000, samples[n : n + size], 48_000) for n in range(0, len(samples), size)]
    listener = Listener(medium="audio", mode=mode)
    listener.warm()
    began = time.process_time()
    for block in blocks:
        listener.feed(block)
    return (time.process_time() - began) / blocks[-1].end


def analyze(path: Path) -> None:
    source = read_audio(path)
    listener = Listener.for_source(source, Settings(mode="chords"))
    for signal in source.signals:
        listener.feed(signal)
    listener.close()


def timed(work, paths: list[Path]) -> float:
    work(paths[0])
    began = time.process_time()
    for path in paths:
        work(path)
    return time.process_time() - began


def main() -> None:
    folder = Path(sys.argv[1]) / "check/audio"
    paths = sorted(folder.glob("piano/maps_*.flac"))[::5]
    for mode, path in (("chords", paths[0]), ("melody", sorted(folder.glob("solo/*.flac"))[0])):
        for milliseconds in (10, 20):
            print(f"live, {mode}, blocks of {milliseconds} ms: {live(path, mode, milliseconds):.2%} of a core")
    times = {
        "transcribe": timed(lambda path: to_midi(by_network(read_audio(path), Settings())), paths),
        "analyze --mode chords": timed(analyze, paths),
        "transcribe --method piano": timed(lambda path: to_midi(by_piano_model(read_audio(path), Settings())), paths),
    }
    if len(sys.argv) > 2:
        done = subprocess.run([sys.argv[2], "-c", RIVAL, *paths], capture_output=True, text=True, check=True)
        times["Basic Pitch"] = float(done.stdout.split()[-1])
    seconds = sum(read_audio(path).end for path in paths)
    for name, taken in times.items():
        ratio = f", {times['Basic Pitch'] / taken:.2f} times as fast as Basic Pitch" if "Basic Pitch" in times else ""
        print(f"{name}: {seconds / taken:.0f} times real time{ratio}")


if __name__ == "__main__":
    main()
