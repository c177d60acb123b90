"""What every model's training is given."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from forehear import models, predictor

SHIPPED = models.FOLDER
# Where Debian puts fluid-soundfont-gm, musescore-general-soundfont-lossless and csound-soundfont.
FONTS = tuple(
    Path("/usr/share/sounds/sf2", f"{name}.sf2") for name in ("FluidR3_GM", "MuseScore_General_Full", "sf_GMbank")
)


@dataclass(frozen=True)
class Job:
    data: Path  # holds `train/`
    work: Path  # keeps rendered material and checkpoints, from which a stopped run goes on
    out: Path  # the folder for the model's file
    effort: float = 1.0  # the share of the usual examples and steps
    fonts: tuple[Path, ...] = FONTS  # General MIDI sound fonts, the best first

    def count(self, usual: int, least: int = 2) -> int:
        return max(round(usual * self.effort), least)

    def weights(self, name: str) -> Path:
        return self.out / f"{name}.weights"

    def use_rebuilt(self) -> None:
        """Make forehear, in this process, load the files in `out` in place of the shipped ones of the same names."""
        (both := self.work / "models").mkdir(exist_ok=True)
        for folder in SHIPPED, self.out:
            for path in (*folder.glob("*.weights"), *folder.glob("*.style")):
                shutil.copyfile(path, both / path.name)
        load_models_from(both)


def load_models_from(folder: Path) -> None:
    models.FOLDER = predictor.FOLDER = folder
    models.model.cache_clear()
    models.weights.cache_clear()
