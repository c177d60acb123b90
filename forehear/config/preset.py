"""Presets: how a predictor is built. Each is a TOML file, shipped in `presets/` or the user's own."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from forehear.config.section import Section
from forehear.config.settings import explained, read_toml
from forehear.config.structure import IdyotSettings
from forehear.errors import InputError
from forehear.modes import Kind

FOLDER = Path(__file__).parent / "presets"
MOST_ORDER = 32


class Smoothing(Section):
    """The `[ppm.stm]` or `[ppm.ltm]` table: a variant of PPM. With no `order` it is PPM*."""

    escape: Literal["A", "B", "C", "D", "X"] = "C"
    order: int | None = Field(None, ge=0)
    update_exclusion: bool = False
    interpolated: bool = True
    exclusion: bool = True


class Decay(Section):
    """PPM-Decay (Harrison et al. 2020), under the names of the R package `ppm`. Times are in seconds."""

    order_bound: int = Field(10, ge=0, le=64)
    buffer_weight: float = Field(1.0, ge=0)
    buffer_length_time: float = Field(0.0, ge=0)
    buffer_length_items: int = Field(0, ge=0)
    stm_weight: float = Field(1.0, gt=0)
    stm_duration: float = Field(0.0, ge=0)
    ltm_weight: float = Field(1.0, gt=0)
    ltm_half_life: float = Field(10.0, gt=0)
    ltm_asymptote: float = Field(0.0, ge=0)
    window: int = Field(2048, ge=128, le=1 << 20)  # events; older ones are forgotten outright


class Weighting(Section):
    """The `[ppm]` table: IDyOM's way of combining memories, with IDyOM's defaults."""

    predict: tuple[str, ...] = ()
    given: tuple[Literal["position", "duration", "ioi"], ...] = ()
    memories: Literal["stm", "ltm", "ltm+", "both", "both+"] = "both+"
    stm: Smoothing = Field(default_factory=lambda: Smoothing(escape="X", update_exclusion=True))
    ltm: Smoothing = Field(default_factory=Smoothing)
    decay: Decay | None = None
    combination: Literal["geometric", "arithmetic"] = "geometric"
    viewpoint_bias: float = Field(2.0, ge=0, le=64)
    memory_bias: float = Field(7.0, ge=0, le=64)
    weighted_inverse: bool = False


class Mixing(Section):
    """The `[mixer]` table: a small network weighs what the memories predict."""

    orders: tuple[Annotated[int, Field(ge=0, le=MOST_ORDER)], ...]  # the order bound of each viewpoint
    cues: tuple[str, ...] = Field(max_length=64)


class Preset(Section):
    """A predictor's viewpoints and how they are combined: by `mixer` if it has one, and otherwise by `ppm`."""

    mode: Kind
    viewpoints: tuple[str, ...] = Field(min_length=1, max_length=64)
    ppm: Weighting = Field(default_factory=Weighting)
    mixer: Mixing | None = None
    idyot: IdyotSettings | None = None

    @model_validator(mode="after")
    def _one_system(self) -> "Preset":
        if self.mixer and (self.ppm != Weighting() or self.idyot):
            raise ValueError("a preset with [mixer] has no use for [ppm] or [idyot]; keep one or the other")
        if self.mixer and len(self.mixer.orders) != len(self.viewpoints):
            raise ValueError("mixer.orders needs one order for each viewpoint")
        return self


def is_shipped(name: str) -> bool:
    """Whether a name is that of a shipped preset, which outranks a file."""
    return name.lower() == "default" or name.lower() in _shipped()


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in FOLDER.glob("*.toml")}


def _tables(name: str) -> dict[str, Any]:
    path = _shipped().get(name.lower(), Path(name))
    if not os.path.exists(path):  # noqa: PTH110 - unlike Path's, this takes a name that is too long as no file
        names = sorted({stem.partition("-")[0] for stem in _shipped()})
        raise InputError(f"{name}: no such preset or file; the presets are {', '.join(names)}")
    return read_toml(path)


def stated_mode(name: str) -> Any:
    """The mode that a preset says it is for, unchecked, or None if it leaves that to the music."""
    return None if name.lower() == "default" else _tables(name).get("mode")


def load_preset(name: str, mode: Kind) -> Preset:
    """A shipped preset by name, or a file. `default` depends on the mode."""
    values = _tables(f"default-{mode}" if name.lower() == "default" else name)
    with explained(name, Preset):
        preset = Preset.model_validate({"mode": mode} | values)
    if preset.mode != mode:
        raise InputError(f"{name}: this preset is for {preset.mode}, and the music given is {mode}")
    return preset
