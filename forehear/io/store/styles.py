"""Style files."""

from pathlib import Path
from typing import Any

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.memory import check_events, widened
from forehear.engine.mixer import lag_memory, piece_memory
from forehear.engine.mixer.features import SHORT_FEATURES, Plan
from forehear.engine.mixer.network import Network
from forehear.engine.mixer.ngrams import Counts
from forehear.engine.mixer.system import Mixer
from forehear.engine.style import Style
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Vocabulary
from forehear.errors import InputError
from forehear.io.store import stored
from forehear.modes import ALPHABETS
from forehear.nn import lanes

KIND, VERSION = "style", 2
RHYTHM = "rhythm."


def save_style(path: Path, style: Style) -> None:
    """Write a style. Its network is kept in half precision."""
    arrays, facts = _pack(style)
    if style.rhythm:
        inner, facts["rhythm"] = _pack(style.rhythm)
        arrays |= {RHYTHM + name: array for name, array in inner.items()}
    stored.save(path, KIND, arrays, facts, VERSION)


def _pack(style: Style) -> tuple[stored.Arrays, dict[str, Any]]:
    arrays: stored.Arrays = {"profile": style.profile, **style.alphabets._asdict()}
    if isinstance(mixer := style.learned, Mixer):
        entries = mixer.table.entries[1:]
        arrays |= {name: entries[name] for name in ("context", "value", "count")}
        arrays |= {
            "attention": mixer.attention,
            "rows": mixer.network.rows.astype("f2"),
            "direct": mixer.network.direct,
        }
    else:
        arrays["events"] = mixer
    preset = style.preset.model_dump(
        mode="json", include={"mode", "viewpoints", "mixer" if style.preset.mixer else "ppm"}
    )
    return arrays, {"preset": preset, "usual_surprise": style.usual_surprise, "own_key": style.own_key}


def load_style(path: Path) -> Style:
    """Read a style file of this release or an earlier one. Raises `InputError` if it is not usable."""
    arrays, facts = stored.load(path, KIND, VERSION)
    try:
        rhythm = _unpack(arrays, RHYTHM, facts["rhythm"], None) if "rhythm" in facts else None
        style = _unpack(arrays, "", facts, rhythm)
        if style.preset.mode == "rhythm" or (rhythm and rhythm.preset.mode != "rhythm"):
            raise ValueError("its mode is wrong")
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path}: this style file is malformed: {str(error).splitlines()[0]}") from None
    return style


def _unpack(arrays: stored.Arrays, prefix: str, facts: dict[str, Any], rhythm: Style | None) -> Style:
    def take(name: str, dtype: str, *shape: int) -> Any:
        """-1 in the shape stands for any length."""
        array = arrays[prefix + name]
        fits = array.ndim == len(shape) and all(want in (-1, got) for want, got in zip(shape, array.shape, strict=True))
        if not fits or not np.isfinite(array).all():
            raise ValueError(f"{name} has the wrong shape or values")
        return np.array(array, dtype)

    preset, usual = Preset.model_validate(facts["preset"]), float(facts["usual_surprise"])
    if "own_key" not in facts:
        arrays, facts = _from_version_1(arrays, prefix, facts, preset)
    size = len(ALPHABETS[preset.mode])
    alphabets = Alphabets(np.arange(size), *(take(name, "i8", -1) for name in Alphabets._fields[1:]))
    profile = take("profile", "f8", 2, 2, ALPHABETS[preset.mode].degrees.max() + 1)
    if usual <= 0 or profile.min() <= 0:
        raise ValueError("a probability or a surprise is not positive")
    if not preset.mixer:
        check_events(events := widened(take("events", "f8", -1, -1)), size)
        return Style(preset, alphabets, profile, events, usual, rhythm, bool(facts["own_key"]))
    plan, contexts = (
        Plan.of(preset, alphabets, Vocabulary.of(preset.mode, alphabets, profile, False)),
        take("context", "u4", -1),
    )
    table = Counts.of(contexts, take("value", "u2", len(contexts)), take("count", "f4", len(contexts)))
    network = Network(
        take("rows", "f4", plan.rows, lanes.WIDTH), take("direct", "f4", 3, plan.features), plan.context_rows
    )
    mixer = Mixer(plan, table, take("attention", "f4", lag_memory.WEIGHTS, 2), network)
    return Style(preset, alphabets, profile, mixer, usual, rhythm, bool(facts["own_key"]))


def _from_version_1(arrays: stored.Arrays, prefix: str, facts: dict[str, Any], preset: Preset) -> stored.Stored:
    """Such a style scores as it always did: it follows its own estimate of the key, and ignores the piece's PPM."""
    if preset.mixer:
        added = [SHORT_FEATURES - piece_memory.FEATURES] * piece_memory.FEATURES
        axes = {f"{prefix}rows": 0, f"{prefix}direct": 1}
        arrays = arrays | {name: np.insert(arrays[name], added, 0, axis) for name, axis in axes.items()}
    return stored.Stored(arrays, facts | {"own_key": True})
