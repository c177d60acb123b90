"""melodies/weimar_jazz.jsonl and timed/weimar, from the Weimar Jazz Database as the R package `jazzodata` has it."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rdata

from forehear.errors import InputError
from forehear.io.formats.corpus import TICKS
from forehear.io.formats.notes import Written, played
from forehear.music.spelling import parse_key, pitch_class
from forehear.symbols import ROOTS
from scripts.data.prepare.harmony import key_name
from scripts.data.prepare.layout import Record, Timed, each, spans, write_lines, write_timed
from scripts.data.prepare.shares import letters, trains

LEAD_IN, LONGEST = 1.0, 90  # seconds
# How a chord's name begins after its root, longest first. What follows is tensions.
QUALITIES = {
    **{"m7b5": "hdim7", "sus7": "sus4(b7)", "sus": "sus4", "-j7": "minmaj7", "-7": "min7", "-6": "min6", "-": "min"},
    **{"o7": "dim7", "o": "dim", "+7": "aug(b7)", "+": "aug", "j7": "maj7", "6": "maj6", "7": "7", "": "maj"},
}


def table(checkout: Path, name: str, *columns: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about R's classes, which only say that it is a tibble
        (frame,) = rdata.read_rda(checkout / f"data/{name}.rda").values()
    if missing := {"melid", *columns} - set(frame):
        raise InputError(f"{name}.rda has no column {min(missing)}")
    return frame.astype({"melid": int})


def label_of(chord: str) -> str:
    if not (root := re.match(r"[A-G][#b]?", chord)):
        return "N"
    quality = next(quality for start, quality in QUALITIES.items() if chord[root.end() :].startswith(start))
    return f"{ROOTS[pitch_class(root[0])]}:{quality}"


class Solo:
    def __init__(self, facts: Any, notes: Any) -> None:
        self.facts, self.notes, self.key = facts, notes, None
        self.id = re.sub(r"(_(PRE)?FINAL)?(\.sv)?$", "", str(facts.id))
        self.onsets, self.pitches = notes["onset"].to_numpy(float), notes["pitch_raw"].to_numpy(int)
        # The table has no durations, only their ratios to the time until the next note.
        lengths = np.diff(self.onsets) * notes["articulation_raw"].to_numpy(float, na_value=1)[:-1]
        self.lengths = np.append(lengths, np.median(lengths))
        with suppress(InputError):  # a blues or chromatic key has no mode
            self.key = key if (key := parse_key(str(facts.key).replace("-", ":")))[1] is not None else None

    def __str__(self) -> str:
        return self.id

    def melody(self) -> Record:
        bar, beat, tatum, division, period = self.notes[["bar", "beat", "tatum", "division", "period"]].to_numpy(int).T
        ticks = np.rint(TICKS * ((bar - bar[0]) * period + beat - 1 + (tatum - 1) / division)).astype(int)
        if not self.key or np.ptp(period):
            raise InputError("has no single key and metre")
        ticks = np.maximum.accumulate(ticks - np.arange(len(ticks))) + np.arange(len(ticks))  # each after the last
        bpm, phrases = round(float(self.facts.avgtempo), 1), self.notes["phrase_id_raw"].to_numpy(int)
        lengths = np.rint(self.lengths * bpm / 60 * TICKS).clip(1, np.append(np.diff(ticks), np.inf)).astype(int)
        record = {"id": f"wjd-{self.id}", "key_pc": self.key[0], "mode": "minor" if self.key[1] else "major"}
        record |= {"bar": period[0] * TICKS, "onset": ticks, "dur": lengths, "pitch": self.pitches, "bpm": bpm}
        record |= {"onset_s": (self.onsets - self.onsets[0]).round(3), "dur_s": self.lengths.round(3)}
        return record | {"phrase_start": (np.diff(phrases, prepend=-1) != 0).astype(int)}

    def timed(self, beats: Any) -> Timed:
        shift, facts = LEAD_IN - self.onsets[0], self.facts
        starts, times = self.onsets + shift, beats["onset"].to_numpy(float) + shift
        signals = list(played(self.id, list(map(Written, starts, starts + self.lengths, self.pitches))).signals)
        written = beats["chord"].astype("string").replace("", None).ffill().fillna("NC")
        labels = {
            "beats": times,
            "downbeats": times[beats["beat"].to_numpy(int) == 1],
            "metre": spans(times, [(f"{count}/4", count) for count in beats["period"].astype(int)], signals[-1].t),
            "chords": spans(times, [(label_of(chord),) for chord in written], signals[-1].t),
        } | ({"keys": [[0, signals[-1].t, key_name(*self.key)]]} if self.key else {})
        told = {"player": facts.performer, "tune": facts.title, "feel": str(facts.rhythmfeel), "bpm": facts.avgtempo}
        return Timed(self.id, signals, labels, told)


def prepare(train: Path, checkout: Path) -> None:
    needed = "onset", "pitch_raw", "articulation_raw", "phrase_id_raw", "bar", "beat", "tatum", "division", "period"
    notes = table(checkout, "wjd_transforms", *needed).groupby("melid")
    beats = table(checkout, "wjd_annotated_beat_tracks", "onset", "beat", "period", "chord").groupby("melid")
    about = table(checkout, "wjd_meta", "id", "performer", "title", "key", "avgtempo", "rhythmfeel")
    solos = [Solo(facts, notes.get_group(facts.melid)) for facts in about.itertuples()]
    melodies = each((solo for solo in solos if trains(f"wjd-{solo.id}")), Solo.melody)
    write_lines(train / "melodies/weimar_jazz.jsonl", melodies)
    # Split by tune, since the solos on one tune share their chords.
    chosen = (solo for solo in solos if trains(letters(solo.facts.title), checked=True))
    timed = (solo.timed(beats.get_group(solo.facts.melid)) for solo in chosen if solo.facts.melid in beats.groups)
    write_timed(train / "timed/weimar", timed, "ODbL 1.0", LONGEST)
