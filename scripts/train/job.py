"""What every model's training is given."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    data: Path  # holds `train/`
    work: Path  # keeps rendered material and checkpoints, from which a stopped run goes on
    out: Path  # the folder for the model's file
    effort: float = 1.0  # the share of the usual examples and steps

    def count(self, usual: int, least: int = 2) -> int:
        return max(round(usual * self.effort), least)

    def weights(self, name: str) -> Path:
        return self.out / f"{name}.weights"
