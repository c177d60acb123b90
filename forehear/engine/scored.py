"""What the predictor says about one event."""

from dataclasses import dataclass

from forehear.signals import Chord, Note, Syllable


@dataclass(slots=True)
class Prediction:
    """Information is in bits. `next` and `next_entropy` look ahead to the event after this one."""

    symbol: str
    surprise: float
    entropy: float
    stm_surprise: float
    ltm_surprise: float
    level: float
    next: list[tuple[str, float]]
    next_entropy: float
    timing_surprise: float | None = None
    distribution: list[float] | None = None


@dataclass(slots=True)
class Scored:
    """An event on its way from the predictor to the labels and chunks."""

    seq: int
    event: Chord | Note | Syllable
    prediction: Prediction

    @property
    def t_known(self) -> float:
        """The stream time at which the event was decided, by which a chain orders it."""
        return self.event.t_known
