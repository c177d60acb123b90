"""The time and memory that commands take over long recordings, beside merely decoding the same file.

    python -m scripts.bench.hours DATA [--hours 2]

The recordings are the data's own, round and round: a piano as 44.1 kHz stereo FLAC, and talk as 48 kHz mono FLAC.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly


def record(paths: list[Path], out: Path, rate: int, channels: int, seconds: float) -> Path:
    clips = [0.8 * resample_poly(samples, rate, own) for samples, own in map(soundfile.read, paths)]
    with soundfile.SoundFile(out, "w", rate, channels) as file:
        for clip in itertools.cycle(clips):
            if not (left := round(seconds * rate) - file.frames):
                return out
            file.write(np.repeat(clip[:left, None], channels, axis=1))


def decoding(path: Path) -> float:
    start = time.process_time()
    for _ in soundfile.blocks(path, 1 << 16, dtype="float32"):
        pass
    return time.process_time() - start


def command(*args: object) -> tuple[float, int]:
    """Processor seconds, and on Linux the peak in megabytes."""
    # A process starts with the peak of the one that forked it, so a small one does that.
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)"
    report = "import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    words = [sys.executable, "-c", f"{launcher}; {report}", sys.executable, "-m", "forehear", *map(str, args)]
    before = sum(os.times()[2:4])
    peak = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout
    return sum(os.times()[2:4]) - before, int(peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hours", type=float, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for mode, found, rate, channels in (
            ("chords", "check/audio/piano/maps_*.flac", 44_100, 2),
            ("speech", "check/speech/unlabelled-spontaneous-en/*.flac", 48_000, 1),
        ):
            path = record(sorted(args.data.glob(found)), folder / "long.flac", rate, channels, 3600 * args.hours)
            print(f"{mode}: decoding takes {(baseline := decoding(path)):.1f} s")
            page = folder / "page.html"
            for what, more in {
                "analyze": ["--format", "jsonl"],
                "digest": ["-o", folder / "digest.wav"],
                "report": ["-o", page],
                "report --sound": ["-o", page],
            }.items():
                seconds, peak = command(*what.split(), path, "--mode", mode, *more)
                print(f"  {what:15} {seconds:6.1f} s, {seconds / baseline:4.1f} times that, {peak} MB", flush=True)


if __name__ == "__main__":
    main()
