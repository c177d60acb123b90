"""Recordings with TextGrids beside them, as syllables with their labels."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from forehear.adapters.speech.features import Described
from forehear.chains import speech
from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.io import files, takes
from forehear.io.formats.textgrid import Span, read_textgrid
from forehear.offline.speech import speaking, tones
from forehear.offline.speech.alignment import find_alignment
from forehear.offline.speech.tiers import choose_tiers

GRID_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """The syllables of one recording. `labels` has each one's `accent` and `boundary`, with "" for none."""

    syllables: list[Described]
    labels: dict[str, list[str]]
    lost: dict[str, int]  # marks with no syllable near
    words: list[Span]


@dataclass(frozen=True)
class Recording:
    """One sound file or take, with its labels placed on syllables."""

    path: Path
    heard: Labelled  # with the syllables that live listening finds
    given: Labelled | None  # with those of its alignment


def audio_files(paths: Iterable[Path]) -> list[Path]:
    """The recordings and takes that are named, lie in named folders, or have their TextGrids named. Each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if path.suffix in GRID_SUFFIXES:
            named = [sound for suffix in files.AUDIO if (sound := _beside(path, (suffix, suffix.upper())))][:1]
        else:
            named = [each for each in files.expand([path]) if each == path or files.is_sound(each)]
        if not named:
            raise InputError(f"{path}: no recording {'in this folder' if path.is_dir() else 'of this name beside it'}")
        found |= {each.resolve(): each for each in named}
    return list(found.values())


def _grid_of(sound: Path) -> Path | None:
    """A take's may also lie inside it, beside the sound, where Praat would save it."""
    if files.is_take(sound):
        return _beside(sound / takes.audio_name(0), GRID_SUFFIXES) or _beside(sound.resolve(), GRID_SUFFIXES)
    return _beside(sound, GRID_SUFFIXES)


def _beside(path: Path, suffixes: Iterable[str]) -> Path | None:
    return next((other for suffix in suffixes if (other := path.with_suffix(suffix)).is_file()), None)


def read_labelled(paths: Iterable[Path], settings: SpeechSettings, *, needed: bool = True) -> list[Recording]:
    """Recordings with no tones in a TextGrid beside them are left out with a warning. Unless labels are `needed`,
    a set with none at all is read whole."""
    sounds, marked = audio_files(paths), {}
    for sound in sounds:
        if grid := _grid_of(sound):
            tiers = read_textgrid(grid)
            marks = tones.find_tones(tiers)
            if marks.unread:
                log.warning("%s: left out %d labels that are not tones: %r", grid, len(marks.unread), marks.unread[:3])
            if marks.accents or marks.boundaries:
                marked[sound] = grid, marks, find_alignment(choose_tiers(tiers, grid, settings), grid)
    if needed and not marked:
        raise InputError(f"{sounds[0]}: no recording has a TextGrid of its name with tones such as H*L or L% in it")
    if marked and (bare := [sound for sound in sounds if sound not in marked]):
        log.warning("left out %d recordings with no tones in a TextGrid beside them, first %s", len(bare), bare[0])

    recordings, calibration = [], speech.calibration(settings)
    for sound in marked or sounds:
        source = speaking.recording(sound)
        rows = speaking.front_rows(source, settings)
        heard = speaking.described(rows, source.end, calibration)
        if not marked:
            recordings.append(Recording(sound, _placed(heard, tones.Tones([], [], []), []), None))
            continue
        grid, marks, alignment = marked[sound]
        given = None
        if any(alignment):
            segments = speaking.aligned(alignment, grid, rows, source.end)
            given = _placed(speaking.described(rows, source.end, calibration, segments), marks, alignment.words)
        recordings.append(Recording(sound, _placed(heard, marks, alignment.words), given))
        if (lost := sum(recordings[-1].heard.lost.values())) > (len(marks.accents) + len(marks.boundaries)) / 2:
            log.warning("%s: no syllable was heard near %d of its tones; does it belong to %s?", grid, lost, sound.name)
    return recordings


def _placed(found: Iterator[Described], marks: tones.Tones, words: list[Span]) -> Labelled:
    syllables = list(found)
    accents, lost_accents = tones.place_accents(marks.accents, syllables)
    boundaries, lost_boundaries = tones.place_boundaries(marks.boundaries, syllables)
    labels, lost = {"accent": accents, "boundary": boundaries}, {"accent": lost_accents, "boundary": lost_boundaries}
    return Labelled(syllables, labels, lost, words)
