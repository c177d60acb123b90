"""Rebuild shipped models: python -m scripts.train DATA MODEL... Each model's card says what it needs and takes."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from forehear.models import FOLDER
from scripts.train.job import Job

# In an order in which each finds what it builds on.
MODELS = (
    *("chord-network", "leading-voice", "key-finder", "transcriber", "solo", "piano"),
    *("speech-frames", "speech-tagger", "styles", "phrasing"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/")
    parser.add_argument("models", nargs="+", choices=(*MODELS, "all"))
    parser.add_argument("--work", type=Path, help="a folder for rendered material and checkpoints")
    parser.add_argument("--out", type=Path, default=FOLDER, help="where to write; by default over the shipped files")
    parser.add_argument("--effort", type=float, default=1.0, help="the share of the usual examples and steps")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(args.data, args.work or Path(scratch), args.out, args.effort)
        for folder in job.work, job.out:
            folder.mkdir(parents=True, exist_ok=True)
        for name in MODELS:
            if {name, "all"} & set(args.models):
                import_module(f"scripts.train.{name.replace('-', '_')}").train(job)


if __name__ == "__main__":
    main()
