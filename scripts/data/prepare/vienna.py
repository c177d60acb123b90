"""timed/vienna4x22 and performances/vienna4x22: four piano pieces, each by 22 pianists. All are for training."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.formats import midi
from forehear.io.formats.common import read_text
from scripts.data.prepare.layout import Timed, each, metre_of, write_timed

# In version 1.0 of the match format: a note's start and end in the score's beats, and the tick at which it was played.
MATCHED = re.compile(r"^snote\(.*,(-?[0-9.]+),(-?[0-9.]+),\[[^\]]*\]\)-note\(\w+,[0-9]+,([0-9]+),", re.MULTILINE)


def performance(path: Path) -> Timed:
    """A beat is at the median of the notes that fall on it, or else between those around it."""
    text, ticks = read_text(path), defaultdict(list)
    info, signature = dict(re.findall(r"info\((\w+),(.*)\)", text)), re.search(r"timeSignature,(\d+)/(\d+)", text)
    for start, end, tick in MATCHED.findall(text):
        if start != end:  # a grace note comes before its beat
            ticks[float(start)].append(int(tick))
    if not (ticks and signature):
        raise InputError("is not a match file of version 1.0")
    places, second = sorted(ticks), int(info["midiClockUnits"]) * 1e6 / int(info["midiClockRate"])
    times, (bar, unit) = [np.median(ticks[place]) / second for place in places], map(int, signature.groups())
    metre = metre_of(bar, unit)
    beats = np.arange(np.ceil(places[0]), np.floor(places[-1]) + 1)
    labels = {
        "beats": np.interp(beats[beats % (bar // metre[1]) == 0], places, times),
        "downbeats": np.interp(beats[beats % bar == 0], places, times),
        "metre": [[times[0], times[-1], *metre]],
    }
    signals = list(midi.read(path.parents[1] / "midi" / f"{path.stem}.mid").signals)
    return Timed(path.stem, signals, labels, dict(zip(("piece", "player"), path.stem.rsplit("_", 1), strict=True)))


def prepare(train: Path, checkout: Path) -> None:
    performances = each(sorted(checkout.glob("match/*.match")), performance)
    write_timed(train / "timed/vienna4x22", performances, "CC BY 4.0 according to other projects; no licence file")
    (folder := train / "performances/vienna4x22").mkdir(parents=True, exist_ok=True)
    for path in checkout.glob("midi/*_p0[1-4].mid"):
        shutil.copyfile(path, folder / path.name.replace("-", "_"))
