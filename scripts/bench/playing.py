"""The speed of hearing MIDI: dense playing and abuse, beside mido merely parsing the same bytes.

python -m scripts.bench.playing DATA
"""

import argparse
import time
from functools import partial
from pathlib import Path

import mido
import numpy as np

from forehear import Listener
from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.io import files
from forehear.signals import Midi
from forehear.stage import Chain

PLAYING = (
    "check/harmony/mozart_batik/K279-3.mid",
    "check/performances/jazz_mckenzie/IfIwere.mid",
    "check/harmony/pop909cl/018.mid",
)


def abuse():
    """Twenty seconds of each."""
    clusters = ((n / 2, status, pitch) for n in range(40) for status in (0x80, 0x90) for pitch in range(128))
    yield "all 128 keys", [Midi(t, bytes([status, pitch, 99])) for t, status, pitch in clusters]
    yield "glissando, stuck", [Midi(n / 100, bytes([0x90 + n // 128, n % 128, 99])) for n in range(2000)]
    held = [Midi(0, bytes([0x90, pitch, 99])) for pitch in range(128)]
    yield "controllers", held + [Midi(n / 1000, bytes([0xB0, (1, 64)[n % 2], n * 37 % 128])) for n in range(20_000)]


def seconds(consume, items):
    start = time.thread_time()
    for item in items:
        consume(item)
    return time.thread_time() - start


def measure(name, signals, mode):
    def listener():
        made = Listener(mode=mode)
        made.warm()
        return made

    whole = min(seconds(listener().feed, signals) for _ in range(3))
    adapters = min(seconds(Chain(midi.stages(Settings(), mode, name)).feed, signals) for _ in range(3))
    parsing = min(seconds(mido.Message.from_bytes, [signal.data for signal in signals]) for _ in range(3))
    feed = listener().feed
    each = [seconds(feed, [signal]) for signal in signals]
    length, notes = signals[-1].t, sum(signal.data[0] >> 4 == 9 and signal.data[2] > 0 for signal in signals)
    print(
        f"{name:<17}{mode:<7}{notes / length:5.0f} notes/s {length / whole:6.0f}x real time "
        f"(adapters alone {length / adapters:5.0f}x), {whole / parsing:4.0f}x mido's time, "
        f"a message at most {1e3 * np.percentile(each, 99):.2f} ms (99%), {1e3 * max(each):.2f} ms (all)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    inputs = [(source.name, list(source.signals)) for path in PLAYING for source in files.read(data / path)]
    for mode in "chords", "melody":
        for name, signals in [*inputs, *abuse()]:
            measure(name, signals, mode)
        making = seconds(partial(midi.stages, Settings(), mode), ["stream"] * 100) / 100
        print(f"new stages for {mode}: {1e3 * making:.2f} ms")


if __name__ == "__main__":
    main()
