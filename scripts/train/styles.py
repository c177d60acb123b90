"""The shipped styles, trained by the `train` command as a user's are."""

import subprocess
import sys

from scripts.data import progressions, syllables
from scripts.train.job import Job

FEWEST_PIECES = 4  # that must share a count for it to be kept


def train(job: Job) -> None:
    billboard, pop909, jazz = (
        job.data / f"train/chords/{name}.jsonl" for name in ("billboard", "pop909cl", "jazz_irb")
    )
    pop909 = progressions.without_bars(pop909, job.work / "pop909.jsonl")
    syllables.write_corpus(job.data, spoken := job.work / "syllables.jsonl")
    corpora = {
        "chords": [billboard, pop909, jazz],
        "pop": [billboard, pop909],
        "jazz": [jazz],
        "melody": sorted((job.data / "train/melodies").glob("*.jsonl")),
        "speech": [spoken],
    }
    for name, paths in corpora.items():
        options = "--prune", str(FEWEST_PIECES), "-o", job.out / f"{name}.style"
        subprocess.run([sys.executable, "-m", "forehear", "train", *paths, *options], check=True)
