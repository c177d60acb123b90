"""Prediction from Python, one symbol at a time, and the finding of styles."""

import os
from functools import lru_cache
from numbers import Integral
from pathlib import Path

from forehear.adapters.key.finder import KeyFinder
from forehear.config.preset import Preset, load_preset, stated_mode
from forehear.config.settings import PredictorSettings, Settings
from forehear.engine.imagining import Continuation, imagine
from forehear.engine.memory import KeyHearer, Memory
from forehear.engine.online import OnlinePredictor
from forehear.engine.scored import Prediction
from forehear.engine.style import Style
from forehear.engine.timing import UNTIMED, Timing
from forehear.errors import InputError
from forehear.io.store.styles import load_style
from forehear.jit import Floats
from forehear.models import FOLDER, model
from forehear.modes import ALPHABETS, MODES
from forehear.signals import Bar
from forehear.symbols import NAMES, Mode


def find_style(name: str | os.PathLike[str]) -> Style:
    """A shipped style by name, or else a file. Each is read once, until it changes."""
    shipped = {path.stem: path for path in FOLDER.glob("*.style")}
    path = shipped.get(name.lower(), Path(name)) if isinstance(name, str) else Path(name)
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, this takes a name that is too long as no file
        raise InputError(f"{name}: no such style or file; the shipped styles are {', '.join(sorted(shipped))}")
    status = path.stat()
    return _read(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=16)
def _read(path: Path, identity: tuple[int, ...]) -> Style:
    return load_style(path)


@lru_cache(maxsize=16)
def _untrained(preset: Preset) -> Style:
    style = Style.untrained(preset)
    style.system(budget=2)  # a viewpoint that cannot work shows only now
    return style


def in_mode(settings: Settings, mode: Mode) -> Settings:
    """The settings for one of several `modes`. A style or a preset goes to the stream of its own mode."""
    fits = {name: find_style(name).preset.mode for name in filter(None, (settings.style, *settings.styles))}
    if settings.preset:
        fits[settings.preset] = stated_mode(settings.preset) or mode
    for name, own in fits.items():
        if own not in settings.modes:
            raise InputError(f"{name}: is for {own}, and the modes are {' and '.join(settings.modes)}")
    values = settings.model_dump(exclude_unset=True, exclude={"modes", "preset", "style", "styles"})
    chosen = {"preset": settings.preset, "style": settings.style}
    values |= {key: name for key, name in chosen.items() if name and fits[name] == mode}
    if styles := [name for name in settings.styles if fits[name] == mode]:
        values["styles"] = styles
    return Settings.model_validate(values | {"mode": mode})


def styles_for(settings: Settings, mode: Mode) -> dict[str, Style]:
    """The styles that a stream may use, the first to start with."""
    if settings.preset:
        preset = load_preset(settings.preset, mode)
        try:
            return {settings.preset: _untrained(preset)}
        except InputError as error:
            raise InputError(f"{settings.preset}: {error}") from None
    first = settings.style or next(iter(settings.styles), mode)
    styles = {name: find_style(name) for name in (first, *settings.styles)}
    for name, style in styles.items():
        if style.preset.mode != mode:
            raise InputError(f"{name}: this style is for {style.preset.mode}, and the mode is {mode}")
        if not style.shares_memories_with(styles[first]):
            raise InputError(f"{name}: a stream can change only among styles with the same mixer preset as {first}")
    return styles


class Predictor(OnlinePredictor):
    """Says how surprising each chord, note or syllable is, and learns it.

    >>> p = Predictor.load("jazz")
    >>> heard = [p.step(chord) for chord in ("Cmaj7", "A7", "Dm7")]
    >>> heard[-1].next[0][0]
    'G:7'
    """

    def __init__(self, style: Style, budget: int, *, learning: bool = True) -> None:
        super().__init__(style, budget, learning=learning)
        self._keys = KeyFinder(model("key-finder")) if ALPHABETS[self.mode].tonal else None

    def new_piece(self) -> None:
        super().new_piece()
        if self._keys:
            self._keys.reset()

    def remember(self, past: Memory, keys: KeyHearer | None = None) -> None:
        super().remember(past, keys or self._keys)

    def warm(self) -> None:
        super().warm()
        if self._keys:
            self._keys.warm()

    @classmethod
    def load(cls, style: str | os.PathLike[str] = "chords", *, learning: bool = True) -> "Predictor":
        """With a shipped style by name, or a style file. Its kernels are ready when this returns."""
        predictor = cls(find_style(style), PredictorSettings().budget, learning=learning)
        predictor.warm()
        return predictor

    def step(self, symbol: str | int, t: float | None = None, bar: tuple[float, float] | None = None) -> Prediction:
        """Score one event, then learn it.

        `symbol` is a chord in any usual spelling, a MIDI pitch or a note's name, or a class of syllable. `t` is its
        onset in seconds. `bar` is its position in the bar and the bar's length, both in quarter notes.
        """
        index, timing = self._index(symbol), _timing(t, bar) or UNTIMED
        key = self._keys.hear(index, self.mode == "melody", timing.onset) if self._keys else None
        return self.score(index, timing, key=key)

    def predict(self, t: float | None = None, bar: tuple[float, float] | None = None) -> dict[str, float]:
        """The probability of every symbol coming next, at this time if one is given."""
        probabilities: Floats = self.distribution(_timing(t, bar))
        return dict(zip(NAMES[self.mode], probabilities.tolist(), strict=True))

    def imagine(self, steps: int, temperature: float = 1.0, seed: int | None = None) -> Continuation:
        """A way in which the next `steps` events might go, each at its likeliest time. Nothing is learned from it.

        At a `temperature` of 0 each is the likeliest, at 1 they are drawn as predicted, and above that more freely.
        """
        return imagine(self, steps, temperature, seed)

    def _index(self, symbol: str | int) -> int:
        if isinstance(symbol, str):
            return MODES[self.mode].parse(symbol)
        if self.mode == "melody" and isinstance(symbol, Integral) and 0 <= symbol < len(NAMES[self.mode]):
            return int(symbol)
        raise InputError(f"{symbol!r} is no symbol of {self.mode} mode; one looks like {NAMES[self.mode][12]!r}")


def _timing(t: float | None, bar: tuple[float, float] | None) -> Timing | None:
    try:
        return None if t is None and bar is None else Timing.of(t, None if bar is None else Bar(*bar), None)
    except TypeError:
        raise InputError(f"t must be a number and bar a pair of numbers, not {t!r} and {bar!r}") from None
