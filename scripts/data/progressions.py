"""The chord corpora of `train/`, without what is wrong in them."""

import json
from pathlib import Path


def read(corpus: Path) -> list[dict]:
    return [json.loads(line) for line in corpus.read_text().splitlines()]


def without_bars(corpus: Path, out: Path) -> Path:
    """POP909-CL's bar lines are wrong in two songs of five. Leave them out, and the repeats that they brought."""
    with out.open("w") as file:
        for piece in read(corpus):
            chords = list(zip(piece["root"], piece["type"], strict=True))
            roots, types = zip(
                *(chord for n, chord in enumerate(chords) if not n or chord != chords[n - 1]), strict=True
            )
            print(json.dumps({"id": piece["id"], "key": piece["key"], "root": roots, "type": types}), file=file)
    return out
