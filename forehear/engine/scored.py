"""What the predictor says about one event."""

from dataclasses import dataclass

from forehear.signals import Chord, Key, Note, Syllable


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
    rank: float
    expected: list[tuple[str, float]]
    key: Key | None  # once this event is heard
    timing_surprise: float | None = None
    next_t: float | None = None  # when the next event is likeliest to begin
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


@dataclass(slots=True)
class Guessed:
    """A chord that is not decided yet, and the surprise that it would be."""

    chord: Chord
    surprise: float
    level: float

    @property
    def t_known(self) -> float:
        return self.chord.t_known
