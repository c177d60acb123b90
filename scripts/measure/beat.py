"""How well the beat is followed, by the F-measure at 70 ms from the 5th second to the 40th.

python -m scripts.measure.beat DATA            the pieces of train/ that training leaves out, and made-up ones
python -m scripts.measure.beat DATA --check    check/timed

With --sound FONT it hears the pop songs alone, rendered by fluidsynth and transcribed.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np

from forehear import models
from forehear.adapters.audio.resample import RATE
from forehear.adapters.beat.tracker import BeatTracker
from forehear.adapters.midi.keyboard import Keyboard
from forehear.chains import audio
from forehear.config.playing import MetreSettings, MidiSettings
from forehear.config.settings import Settings
from forehear.io import files
from forehear.nn.network import Model
from forehear.signals import Audio, Beat, KeyDown, KeyUp
from forehear.stage import through
from scripts.data.pulse import mixture, sets
from scripts.data.pulse.piece import START, Piece
from scripts.data.rendering import instruments

WITHIN, SPAN, CLIPS = 0.07, (5, 40), 60
SURE, JUMP = 0.8, 1.4


class Clip(NamedTuple):
    signals: list
    beats: np.ndarray
    downbeats: np.ndarray | None
    late: bool = False


def f_measure(truth: Iterable[float], guess: Iterable[float]) -> float:
    truth, free = ([t for t in times if SPAN[0] <= t < SPAN[1]] for times in (truth, guess))
    count, said = len(truth) + len(free), len(free)
    for t in truth:
        if (match := next((each for each in free if abs(each - t) <= WITHIN), None)) is not None:
            free.remove(match)
    return 2 * (said - len(free)) / max(count, 1)


def clip_of(piece: Piece) -> Clip:
    """It starts at 1 s."""
    piece = piece.warped(lambda t: t + 1 - piece.notes[:, START].min())
    last = piece.notes[:, START].max() + WITHIN
    beats, downbeats = (times[times < last] for times in (piece.beats, piece.downbeats))
    return Clip(piece.signals(), beats[: 0 if piece.free else None], downbeats if len(downbeats) else None, piece.late)


def kept_back(shelves: dict[str, list[Piece]]) -> dict[str, list[Clip]]:
    rng = np.random.default_rng(0)
    clips = {name: list(map(clip_of, shelves[name])) for name in ("pop909", "groove", "weimar", "vienna4x22")}
    for kind in "lieder", "classical", "texture", "plain", "tune", "free":
        clips[kind] = [clip_of(mixture.draw(rng, shelves, kind)) for _ in range(CLIPS)]
    return clips


def checked(data: Path, name: str) -> list[Clip]:
    folder, clips = data / "check/timed" / name, []
    listed = list(sets.listed(folder))
    for item, labels in (listed[n] for n in np.unique(np.linspace(0, len(listed) - 1, CLIPS).astype(int))):
        if sum(SPAN[0] <= t < SPAN[1] for t in labels["beats"]) >= 8:
            midi = list(next(files.read(folder / item["file"])).signals)
            signals = list(through([Keyboard(MidiSettings())], midi, midi[-1].t))
            clips.append(Clip(signals, np.array(labels["beats"]), labels.get("downbeats")))
    return clips


def through_sound(clip: Clip, font: Path) -> Clip:
    """The keys that are heard in a dry rendering of its first notes."""
    kinds = {KeyDown: "note_on", KeyUp: "note_off"}
    keys = [
        key for key in clip.signals if type(key) in kinds and key.t < SPAN[1] + 1 and not getattr(key, "sustained", 0)
    ]
    messages = [
        (key.t, mido.Message(kinds[type(key)], note=key.pitch, velocity=getattr(key, "velocity", 0))) for key in keys
    ]
    sound = Audio(0.0, instruments.play(font, messages, RATE), RATE)
    return clip._replace(signals=list(through(audio.to_keys(Settings(), "measured"), [sound], sound.end)), late=True)


def follow(model: Model, clip: Clip) -> list[Beat]:
    tracker = BeatTracker(model, MetreSettings(), transcribed=clip.late)
    return [item for item in through([tracker], clip.signals, clip.signals[-1].t_known) if type(item) is Beat]


def _mean(values: Sequence) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def table(clips: dict[str, list[Clip]], heard: dict[str, list[list[Beat]]]) -> str:
    lines, pooled = [f"{'':12}clips  beats  downbeats  foretold  % sure  % of those true  % jumps  latest"], []
    for name, own in clips.items():
        scores, bars, rows = [], [], []
        for clip, beats in zip(own, heard[name], strict=True):
            times = np.array([beat.t for beat in beats])
            ahead = [beat.next_t for beat in beats if beat.next_t - beat.t_known >= 0.1]
            scores.append((f_measure(clip.beats, times), f_measure(clip.beats, ahead)))
            if clip.downbeats is not None:
                bars.append(f_measure(clip.downbeats, [beat.t for beat in beats if beat.beat == 1]))
            jumps = [np.nan, np.nan, *(abs(np.diff(np.log(np.diff(times)))) > np.log(JUMP))]
            for beat, jump in zip(beats, jumps, strict=False):
                judged = beat.confidence >= SURE and (not len(clip.beats) or beat.t < clip.beats[-1])
                true = abs(clip.beats - beat.t).min(initial=1) <= WITHIN if judged else np.nan
                rows.append((beat.confidence >= SURE, true, jump, beat.t_known - beat.t))
        found, foretold = np.mean(scores, 0)
        lines.append(f"{name:12}{len(own):5}{found:7.3f}{_mean(bars):11.3f}{foretold:10.3f}{_beat_by_beat(rows)}")
        pooled += rows
    return "\n".join([*lines, f"{'all':45}{_beat_by_beat(pooled)}"])


def _beat_by_beat(rows: list[tuple]) -> str:
    *shares, late = np.array(rows, float).T
    sure, true, jumps = (100 * _mean(column[~np.isnan(column)]) for column in shares)
    return f"{sure:8.1f}{true:17.1f}{jumps:9.1f}{late.max():8.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--sound", type=Path, metavar="FONT")
    args, model = parser.parse_args(), models.model("beat")
    if args.check:
        clips = {name: checked(args.data, name) for name in ("pop909", "groove", "asap", "batik", "weimar")}
    else:
        clips = kept_back(mixture.shelves(args.data, CLIPS, kept_back=True))
    if args.sound:
        clips = {"pop909": [through_sound(clip, args.sound) for clip in clips["pop909"]]}
    print(table(clips, {name: [follow(model, clip) for clip in own] for name, own in clips.items()}))


if __name__ == "__main__":
    main()
