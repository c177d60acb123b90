"""Hours of playing, sped up, through the service to a subscriber: memory and latency hour by hour."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from forehear import Listener, Settings
from forehear.io.store.memory_file import MemoryFile
from forehear.live.inputs.player import Player
from forehear.live.outputs.sink import Record
from forehear.live.service import Service, warmed
from forehear.live.stream import Stream
from forehear.piece import Source
from scripts.bench.rig import Arrivals, Decisions, playing, resident
from tests.support.rig import Mosquitto


class Hours(Decisions):
    def __init__(self) -> None:
        super().__init__()
        self.ends: dict[int, tuple[int, float]] = {}  # the events and the megabytes near each hour's end

    def put(self, record: Record, decided: float | None = None) -> None:
        super().put(record, decided)
        if record["kind"] == "status":
            self.ends[int(record["t"] // 3600)] = (record["events"], resident(os.getpid()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=8)
    parser.add_argument("--speed", type=float, default=100)
    args = parser.parse_args()
    source = Source("soak", "midi", playing(args.hours * 3600), args.hours * 3600)
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        settings = Settings(mqtt={"url": broker.url}, live={"monitor": False, "record": folder})
        listener = warmed(lambda: Listener(stream="soak"))
        hours, arrivals = Hours(), Arrivals(broker.port)
        with Service(settings, quiet=True) as service:
            stream = Stream(settings, listener, "midi", "benchmark", [hours], paced=True, speed=args.speed)
            stream.memory_file = MemoryFile(Path(folder, "soak.memory"), settings.predictor.budget)
            service.run(service.perform([stream], [Player(stream, source)]))
        delays = arrivals.delays(hours)["soak"]
    first, worst = 0, []
    for hour in range(args.hours):
        last, megabytes = hours.ends[hour]
        median, p99 = np.percentile([delays[seq] for seq in range(first, last) if seq in delays], (50, 99))
        print(f"hour {hour + 1}: {last - first} chords, {megabytes:.0f} MB, median {median:.2f} ms, p99 {p99:.2f} ms")
        first, worst = last, [*worst, p99]
    print(f"{stream.events - len(delays)} of {stream.events} events did not arrive")
    print(f"the last hour's 99th percentile is {worst[-1] / worst[0]:.2f} times the first's (target: at most 1.5)")


if __name__ == "__main__":
    main()
