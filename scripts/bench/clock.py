"""The jitter of `--clock-out` behind a steady player, beside a bare timer that sends ticks through the same ports.

python -m scripts.bench.clock

It starts a JACK server of its own. The player is a made-up pianist at 120 beats a minute, with timing errors of 10 ms.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from forehear.io.devices.midi_ports import apis, client, free
from forehear.music.midi import CLOCK, TICKS_A_QUARTER
from tests.support.playing import in_order
from tests.support.pulses import grid, piano
from tests.support.rig import Forehear, Keyboard, free_port, jack_server

PERIOD, BEATS, SETTLED, SLOPPINESS = 0.5, 72, 16, 0.01


def send(keys: Keyboard, messages: list[tuple[float, bytes]]) -> float:
    began = time.perf_counter()
    for t, data in messages:
        time.sleep(max(began + t - time.perf_counter(), 0))
        keys.send(*data)
    return began


def spread(ticks: np.ndarray) -> tuple[float, float]:
    """The standard deviations, in ms, of a tick's length and of a beat's."""
    return 1000 * np.diff(ticks).std(), 1000 * np.diff(ticks[::TICKS_A_QUARTER]).std()


def main() -> None:
    times = grid(PERIOD, BEATS) + np.random.default_rng(0).normal(0, SLOPPINESS, BEATS + 1)
    arrived: list[float] = []
    with jack_server(), tempfile.TemporaryDirectory() as folder:
        machine, keys = client("in", apis("jack")["jack"], "machine"), Keyboard()
        machine.ignore_types(timing=False)
        machine.set_callback(lambda received, _: received[0][0] == CLOCK and arrived.append(time.perf_counter()))
        machine.open_port(machine.get_ports().index("keys:out"))
        send(keys, [(n * PERIOD / TICKS_A_QUARTER, bytes([CLOCK])) for n in range(SETTLED * TICKS_A_QUARTER)])
        bare = spread(np.array(arrived))
        machine.close_port()
        machine.open_virtual_port("in")
        machine.set_callback(lambda received, _: received[0][0] == CLOCK and arrived.append(time.perf_counter()))
        arrived.clear()
        env = {"FOREHEAR_MIDI_OUT__DEVICE": "machine", "FOREHEAR_MQTT__LOCAL_PORT": free_port()}
        run = Forehear(Path(folder), ("listen", "--device", "keys", "--clock-out"), env).ready()
        began = send(keys, [(signal.t, signal.data) for signal in in_order(piano(times))])
        run.stop()
        keys.unplug()
        free(machine)
    ticks = np.array(arrived) - began
    first = np.searchsorted(ticks[::TICKS_A_QUARTER], times[SETTLED]) * TICKS_A_QUARTER
    ours, offsets = spread(ticks[first:]), (ticks[first::TICKS_A_QUARTER] - 1 + PERIOD / 2) % PERIOD - PERIOD / 2
    print(f"ticks began after {np.searchsorted(times, ticks[0])} beats")
    print(f"a tick's length varies by {ours[0]:.2f} ms, {ours[0] / bare[0]:.1f} times the bare timer's")
    print(f"a beat's length varies by {ours[1]:.1f} ms, {ours[1] / np.diff(times).std() / 1000:.2f} times the player's")
    print(f"beats come {1000 * offsets.mean():.1f} ± {1000 * offsets.std():.1f} ms after the player's")


if __name__ == "__main__":
    main()
