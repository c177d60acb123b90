"""Adapters and engine joined for one stream."""

import math
from dataclasses import replace
from importlib import import_module
from typing import Any, get_args

from forehear.chains import structure, words
from forehear.config.settings import Settings
from forehear.engine.imagining import Imagining
from forehear.engine.memory import Memory
from forehear.engine.scoring import Scoring
from forehear.errors import InputError
from forehear.io.formats.script import read_script
from forehear.jit.first_start import helped_by
from forehear.messages import Message
from forehear.piece import Medium, Source
from forehear.predictor import styles_for
from forehear.signals import Audio, Input, Signal
from forehear.stage import Chain, Stage
from forehear.symbols import Mode

# The module of `forehear.chains` that turns each medium into the events of each mode.
CHAINS = {
    ("midi", "chords"): "midi",
    ("midi", "melody"): "midi",
    ("audio", "speech"): "speech",
    ("audio", "chords"): "audio",
    ("audio", "melody"): "audio",
}


def default_mode(medium: Medium) -> Mode:
    """The mode in which a medium is heard when none is asked for."""
    return "speech" if medium == "audio" else "chords"


def adapters(settings: Settings, medium: Medium, mode: Mode, stream: str) -> list[Stage]:
    """The stages that turn this kind of input into events."""
    if medium == "symbols":
        return []
    if (medium, mode) not in CHAINS:
        raise InputError(f"{stream}: speech mode needs audio; for MIDI use the mode chords or melody")
    return list(import_module(f"forehear.chains.{CHAINS[medium, mode]}").stages(settings, mode, stream))


class Listener:
    """Turns one stream of input into messages. The same input gives the same messages, live or from a file.

    >>> from forehear.signals import Midi
    >>> listener = Listener(stream="piano")
    >>> for pitch in (60, 64, 67):
    ...     _ = listener.feed(Midi(1.0, bytes([0x90, pitch, 80])))
    >>> [message.symbol for message in listener.advance(1.5)]
    ['C:maj']
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        medium: Medium = "midi",
        mode: Mode | None = None,
        stream: str | None = None,
        memory: Memory | None = None,
    ) -> None:
        settings = settings or Settings()
        if settings.modes and not mode:
            raise InputError("modes: a listener hears one mode; make one for each")
        self.mode = mode or settings.mode or default_mode(medium)
        self.stream = stream or settings.stream or "stream"
        self.now, self._medium = 0.0, medium
        for value, choices in (medium, get_args(Medium)), (self.mode, get_args(Mode)):
            if value not in choices:
                raise InputError(f"{value!r} is not one of {', '.join(choices)}")
        self.stages = adapters(settings, medium, self.mode, self.stream)
        styles, keys = styles_for(settings, self.mode), structure.key_finder(settings, self.mode)
        self._scoring = Scoring(styles, settings.predictor, self.stream, memory, self.stages, *keys)
        self.stages += [*keys, self._scoring, Imagining(self._scoring.predictor, self.stream)]
        self.stages += structure.beats(medium, self.mode, self.stream)
        self.stages += structure.stages(settings, self.mode, self.stream)
        self.worded = bool(settings.speech.words_option) and (medium, self.mode) == ("audio", "speech")
        self.script = read_script(settings.speech.script) if self.worded and settings.speech.script else None
        self.stages += words.stages(self.script) if self.worded else []
        self._chain = Chain(self.stages)

    @classmethod
    def for_source(
        cls,
        source: Source,
        settings: Settings | None = None,
        *,
        stream: str | None = None,
        memory: Memory | None = None,
    ) -> "Listener":
        """A listener that suits a file's content, named after it unless a name is given."""
        settings = settings or Settings()
        mode = source.piece.mode if source.piece is not None else None
        if mode and settings.mode and mode != settings.mode:
            raise InputError(f"{source.name}: holds {mode}, which the mode {settings.mode} cannot hear")
        name = stream or settings.stream or source.name
        return cls(settings, medium=source.medium, mode=mode, stream=name, memory=memory)

    @property
    def deadline(self) -> float:
        """When `advance` will next have something to do, if no input comes first. Infinite if never."""
        return self._chain.deadline

    @property
    def style(self) -> str:
        """The name of the style now in use."""
        return self._scoring.style

    @property
    def learning(self) -> bool:
        """Whether the long-term memory is taking in what is played."""
        return self._scoring.learning

    def memory(self) -> Memory:
        """A copy of what has been learned live, quick enough to take between two events."""
        return self._scoring.memory()

    def warm(self) -> None:
        """Compile or load every kernel now, so that no event waits for one."""
        with helped_by("forehear.warming", f"{self._medium} {self.mode}"):
            for stage in self._scoring, *reversed(self.stages):  # the helper works from the other end
                stage.warm()

    def admit(self, signal: Signal) -> Signal:
        """The signal as `feed` will take it: one stamped in the past is moved up to the present."""
        if not math.isfinite(signal.t_known):
            raise InputError(f"{self.stream}: a time must be a finite number of seconds, not {signal.t_known}")
        if signal.t_known >= self.now:
            return signal
        if type(signal) is Audio:  # as a third of all blocks are, by rounding
            return Audio(self.now, signal.samples, signal.rate)
        return (
            replace(signal, t=self.now) if isinstance(signal, Input) else replace(signal, t=self.now, t_known=self.now)
        )

    def feed(self, signal: Signal) -> list[Message]:
        """Take one signal, and give the messages that have become known by its time."""
        if not self.now <= (time := signal.t_known) < math.inf:
            signal, time = self.admit(signal), self.now
        self.now = time
        items = self._chain.feed(signal)
        if isinstance(signal, Audio):
            self.now = max(time, signal.end)
            items += self._chain.advance(self.now)
        return _messages(items) if items else items

    def advance(self, time: float) -> list[Message]:
        """Say that nothing more came in before `time`."""
        if not math.isfinite(time):
            raise InputError(f"{self.stream}: a time must be a finite number of seconds, not {time}")
        self.now = max(self.now, time)
        return _messages(self._chain.advance(self.now))

    def close(self) -> list[Message]:
        """End the input, and give all that is pending."""
        return _messages(self._chain.close(self.now))


def _messages(items: list[Any]) -> list[Message]:
    """Signals that no stage took for its own end here."""
    return [item for item in items if isinstance(item, Message)]
