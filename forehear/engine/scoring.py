"""The stage that scores events, obeys controls and marks silences."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from forehear.config.settings import PredictorSettings
from forehear.engine.memory import KeyHearer, Memory
from forehear.engine.online import OnlinePredictor
from forehear.engine.scored import Guessed, Scored
from forehear.engine.style import Style
from forehear.engine.timing import Timing
from forehear.errors import InputError
from forehear.messages import Mark
from forehear.modes import MODES
from forehear.signals import Chord, Control, Note, Proposal, Sound, Syllable
from forehear.stage import Items, Stage
from forehear.symbols import NAMES

What = Literal["silence", "piece", "gap", "marker"]


class Scoring(Stage):
    """The first of `styles` is the one to start with. `ears` are earlier stages, which learn what to expect."""

    def __init__(
        self,
        styles: Mapping[str, Style],
        settings: PredictorSettings,
        stream: str,
        memory: Memory | None,
        ears: Sequence[Stage] = (),
        keys: KeyHearer | None = None,
    ) -> None:
        self._ears = [stage.anticipate for stage in ears if stage.overrides("anticipate")]
        self._styles, self._settings, self._stream = styles, settings, stream
        self.style, first = next(iter(styles.items()))
        self._predictor = OnlinePredictor(
            first, settings.budget, learning=settings.learn, distribution=settings.distribution
        )
        if memory is not None:
            self._predictor.remember(memory, keys)
        self._event, self._symbols = MODES[self._predictor.mode].signal, len(NAMES[self._predictor.mode])
        self._seq, self._quiet_since = 0, math.inf
        self._owed: list[tuple[float, What]] = []  # marks that a silence would bring, with their waits, soonest first

    @property
    def predictor(self) -> OnlinePredictor:
        """For stages that only read it."""
        return self._predictor

    @property
    def learning(self) -> bool:
        """Whether the long-term memory is taking in events."""
        return self._predictor.learning

    def memory(self) -> Memory:
        """A copy of what the long-term memory has learned live."""
        return self._predictor.memory()

    def feed(self, item: Any) -> Items:
        if isinstance(item, self._event):
            return (self._score(item),)
        if isinstance(item, Proposal):
            return (Guessed(item.chord, *self._predictor.appraise(item.chord.symbol, item.chord.doubt)),)
        if isinstance(item, Sound):
            self._quiet_since = math.inf if item.on else min(self._quiet_since, item.t)
            self._wait(item.t_known)
        elif isinstance(item, Control):
            return (*self._obey(item), item)
        elif isinstance(item, Chord | Note | Syllable):
            raise InputError(
                f"{self._stream}: a {type(item).__name__.lower()} is no event of {self._predictor.mode} mode"
            )
        return (item,)

    def expire(self) -> Items:
        now, (_, what) = self.deadline, self._owed.pop(0)
        self._wait(now)
        if what == "piece":
            self._predictor.new_piece()
        return (Mark(stream=self._stream, t=self._quiet_since, t_known=now, what=what),)

    def warm(self) -> None:
        self._predictor.warm()

    def _score(self, event: Any) -> Scored:
        if not 0 <= (symbol := event.symbol) < self._symbols:
            raise InputError(f"{self._stream}: {event} is out of range")
        if isinstance(event, Syllable):
            prediction = self._predictor.score(symbol, Timing.of(max(event.t, 0.0), None, None))
        else:
            timing = Timing.of(max(event.t, 0.0), event.bar, event.key, getattr(event, "written", None))
            weight = 1.0 if event.doubt is None else event.confidence
            prediction = self._predictor.score(symbol, timing, event.doubt, weight, event.heard_key)
        for anticipate in self._ears:
            anticipate(self._predictor.familiarity())
        scored = Scored(self._seq, event, prediction)
        self._seq += 1
        if len(self._owed) < 2:
            self._owed = [(self._settings.silence_after, "silence"), (self._settings.piece_after, "piece")]
            self._owed.sort(key=lambda owed: owed[0])
            self._wait(event.t_known)
        return scored

    def _wait(self, now: float) -> None:
        self.deadline = max(self._quiet_since + self._owed[0][0], now) if self._owed else math.inf

    def _obey(self, control: Control) -> Items:
        action, value = control.action, control.value
        if action == "learn":
            if not isinstance(value, bool):
                raise InputError(f"{self._stream}: learn takes true or false")
            self._predictor.learning = value
        elif action == "style":
            if not isinstance(value, str) or value not in self._styles:
                raise InputError(f"{self._stream}: the styles named at start are {', '.join(self._styles)}")
            self.style = value
            self._predictor.restyle(self._styles[value])
        elif action in ("piece", "gap", "marker"):
            if action == "piece":
                self._predictor.new_piece()
                self._owed = [owed for owed in self._owed if owed[1] != "piece"]
                self._wait(control.t)
            text = value if isinstance(value, str) else None
            return (Mark(stream=self._stream, t=control.t, t_known=control.t, what=action, text=text),)
        return ()
