"""timed/lieder: OpenScore's songs at their playback tempo, with the Roman numerals of When in Rome as chords."""

from pathlib import Path
from typing import Any

import numpy as np

from forehear.errors import InputError
from forehear.io.formats.notes import Written, played
from scripts.data.prepare.harmony import key_name, label_of
from scripts.data.prepare.layout import Timed, each, metre_of, spans, write_timed
from scripts.data.prepare.notation import bars, parse
from scripts.data.prepare.shares import trains

CORPUS, LEAD_IN = "Corpus/OpenScore-LiederCorpus", 1.0
LEAST_CHORD_TONES = 0.72  # of the notes; with fewer, the analysis does not belong to these bars


def numerals(analysis: Any, lines: dict[int, float]) -> dict[float, Any]:
    """By their offsets in the score, which they share bar numbers with. Of two at a pivot, the second is kept."""
    found = {}
    for measure, line, _ in bars(analysis.parts[0]):
        for numeral in measure["RomanNumeral"] if measure.number in lines else ():
            found[max(lines[measure.number] + float(measure.offset + numeral.offset) - line, 0.0)] = numeral
    return dict(sorted(found.items()))


def _label(numeral: Any) -> str:
    if numeral.isAugmentedSixth() or not numeral.pitches:
        return "X"
    root = numeral.root().pitchClass
    label = label_of(numeral.pitchClasses, root)
    return label_of([*numeral.pitchClasses, root + 7], root) if label == "X" else label  # its fifth may be left out


def song(name: str, folder: Path) -> Timed:
    score = parse(folder / "score.mxl")
    layout, last = bars(score.parts[0]), float(score.highestTime)
    chords = numerals(parse(folder / "analysis.txt", "romanText"), {bar.number: at for bar, at, _ in reversed(layout)})
    notes = [
        (float(note.offset), float(note.offset + note.quarterLength), pitch.midi)
        for part in score.parts
        for note in part.stripTies().flatten().notes
        for pitch in note.pitches
        if note.quarterLength and "Harmony" not in note.classes
    ]
    tones = [(), *(numeral.pitchClasses for numeral in chords.values())]
    places = np.searchsorted(list(chords), [start + 1e-6 for start, _, _ in notes])
    share = np.mean([pitch % 12 in tones[place] for (_, _, pitch), place in zip(notes, places, strict=True)])
    if not share >= LEAST_CHORD_TONES:
        raise InputError(f"only {share:.0%} of its notes are chord tones")
    tempos = {0.0: 120} | {
        float(mark.offset): bpm for mark in score.flatten()["MetronomeMark"] if (bpm := mark.getQuarterBPM())
    }
    knots = [*tempos, last]
    clock = LEAD_IN + np.cumsum([0, *(np.diff(knots) * 60 / list(tempos.values()))])

    def seconds(offsets: Any) -> list[float]:
        return np.interp(offsets, knots, clock).tolist()

    starts, keys = seconds(list(chords)), [numeral.key for numeral in chords.values()]
    metres = [metre_of(signature.numerator, signature.denominator) for _, _, signature in layout]
    labels = {
        "downbeats": seconds([line for measure, line, _ in layout if line == float(measure.offset)]),
        "metre": spans(seconds([line for _, line, _ in layout]), metres, clock[-1]),
        "chords": spans(starts, [(_label(numeral),) for numeral in chords.values()], clock[-1]),
        "keys": spans(starts, [(key_name(key.tonic.pitchClass, key.mode == "minor"),) for key in keys], clock[-1]),
    }
    signals = list(played(name, [Written(*seconds(note[:2]), note[2]) for note in notes]).signals)
    return Timed(name, signals, labels, {"title": "/".join(folder.parts[-3:]), "chord_tones": round(share, 2)})


def prepare(train: Path, checkout: Path) -> None:
    """A song's name is that of the MuseScore file beside its analysis."""
    analysed = [path.parent for path in sorted(checkout.glob(f"{CORPUS}/**/analysis.txt"))]
    folders = {path.stem: folder for folder in analysed for path in folder.glob("lc*.mscz")}
    songs = each((name for name in folders if trains(name, checked=True)), lambda name: song(name, folders[name]))
    write_timed(train / "timed/lieder", songs, "scores CC0; analyses CC BY-SA 4.0")
