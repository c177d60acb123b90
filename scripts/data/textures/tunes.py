"""POP909-CL's arrangements with their sung melodies marked."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scripts.data.textures.performance import Performance
from scripts.data.textures.real import arrangement


def with_melodies(data: Path, folder: Path, every: int = 1) -> Iterator[Performance]:
    """The arrangements in `folder` in which nine tenths of the song's melody is found, at some offset in beats."""
    tunes = map(json.loads, (data / "train/melodies/pop909.jsonl").read_text().splitlines())
    paths = [(tune, folder / f"{tune['id'].removeprefix('pop909-')}.mid") for tune in tunes]
    for tune, path in [pair for pair in paths if pair[1].exists()][::every]:
        piece = arrangement(path)
        with path.with_suffix(".tsv").open() as file:
            grid = [(float(row["start_s"]), float(row["start_qn"])) for row in csv.DictReader(file, delimiter="\t")]
        semiquavers = np.rint(4 * np.interp([note.start for note in piece.notes], *zip(*grid, strict=True))).astype(int)
        places = list(zip(semiquavers.tolist(), (note.pitch for note in piece.notes), strict=True))
        sung = [(onset // 6, pitch) for onset, pitch in zip(tune["onset"], tune["pitch"], strict=True)]
        votes = Counter(at - when for when, pitch in sung[:60] for at, other in places if other == pitch)
        shift = max(votes, key=votes.get, default=0)
        wanted = {(when + shift, pitch) for when, pitch in sung}
        if len(wanted.intersection(places)) >= 0.9 * len(sung):
            for note, place in zip(piece.notes, places, strict=True):
                note.melody = place in wanted
            yield piece


class Known:
    """A performance's melody. Far from any of it, as in an introduction, there is no telling what leads."""

    def __init__(self, performance: Performance) -> None:
        self.notes = {(note.start, note.pitch) for note in performance.notes if note.melody}
        self._times = np.array([-np.inf, *sorted(start for start, _ in self.notes), np.inf])
        self._pitches = [128, *(pitch for _, pitch in sorted(self.notes))]

    def before(self, t: float) -> int:
        """The pitch of the latest melody note."""
        return self._pitches[np.searchsorted(self._times, t, side="right") - 1]

    def covers(self, t: float) -> bool:
        after = np.searchsorted(self._times, t)
        return self._times[after] == t or self._times[after] - self._times[after - 1] < 6
