"""How long `listen` takes to be ready, with its own broker and monitor, and how much memory it then holds."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time

from scripts.bench.rig import processor_seconds, resident
from tests.support.rig import Forehear, Pulse, children, jack_server


def start(folder: str, flags: list[str], env: dict[str, str]) -> tuple[float, ...]:
    began = time.perf_counter()
    env = {**env, "FOREHEAR_LIVE__MONITOR": "true", "FOREHEAR_MONITOR__PORT": "0"}
    run = Forehear(folder, ["listen", *flags], env)
    try:
        run.ready()
        seconds, used = time.perf_counter() - began, processor_seconds(run.process.pid)
        run.says("monitor at")
        return (
            seconds,
            used,
            resident(run.process.pid),
            resident(run.process.pid, "RssShmem"),
            sum(map(resident, children(run))),
        )
    finally:
        run.stop()


def baseline() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import numba"], check=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="store_true", help="start once with no kernel compiled")
    parser.add_argument("--audio", action="store_true")
    parser.add_argument("--mode")
    args = parser.parse_args()
    flags = [*(["--audio"] if args.audio else ["--midi"]), *(["--mode", args.mode] if args.mode else [])]
    with tempfile.TemporaryDirectory() as folder, Pulse(folder) if args.audio else jack_server() as server:
        env = (server.env or {}) | ({"NUMBA_CACHE_DIR": f"{folder}/kernels"} if args.cold else {})
        runs = [(baseline(), *start(folder, flags, env)) for _ in range(1 if args.cold else 5)]
    usual, seconds, used, own, shared, others = map(statistics.median, zip(*runs, strict=True))
    print(f"ready in {seconds:.2f} s, {seconds / usual:.1f} times `import numba` (target: {40 if args.cold else 2} s)")
    print(f"{used:.2f} s of that was processor time")
    print(f"{own:.0f} MB resident (target: 300 MB), of which {shared:.0f} MB is the sound server's")
    print(f"{others:.0f} MB more in the broker and the monitor")


if __name__ == "__main__":
    main()
