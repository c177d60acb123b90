"""The last stage: scored events become `event`, `labels` and `chunk` messages."""

import math
from collections import deque
from typing import Any

from forehear.config.structure import ChunkSettings, LabelSettings
from forehear.engine.scored import Guessed, Scored
from forehear.engine.structure.chunks import ChunkMemory, Mechanism
from forehear.engine.structure.echo import Echo, Return
from forehear.engine.structure.phrasing import Phrasing
from forehear.engine.structure.telling import colour_message, event_message, guess_message
from forehear.messages import Chunk, Labels, Mark, Message
from forehear.signals import Prosody, Recolouring, Release
from forehear.stage import Items, Stage
from forehear.symbols import Mode

# Thresholds where none is set: probabilities for the learned measure, else bits or standard deviations.
LEARNED = {"absolute": 0.35, "delta": 0.25, "ratio": 3.0}
INFORMATION = {"absolute": 4.0, "delta": 1.0, "ratio": 1.25}
WINDOW = 1.0

RETURNS_AFTER = {"chords": 5.0, "melody": 5.5}  # the score at which a passage is known again; see `Echo`
UNLABELLED = 32  # syllables that may wait for their prosody


class Structure(Stage):
    """Sends each event at once and groups events into chunks. Subclasses give the labels."""

    def __init__(self, settings: ChunkSettings, mode: Mode, stream: str, measure: str) -> None:
        self._stream, self._longest, self._measure = stream, settings.longest, measure
        # By default a rise in surprise over several syllables does not make a chunk of each.
        self._shortest = 1 if self._measure == settings.measure else 2
        learned = self._measure == "learned"
        mechanism = settings.mechanism or ("absolute" if learned else "triangular")
        usual = (LEARNED if learned else INFORMATION).get(mechanism, WINDOW)
        self._mechanism = Mechanism(mechanism, usual if settings.threshold is None else settings.threshold)
        self._memory = ChunkMemory(mode, settings.memory)
        self._chunk: list[Scored] = []
        self._released = math.inf  # when the latest event stopped sounding

    def feed(self, item: Any) -> Items:
        if isinstance(item, Scored):
            return self._hear(item)
        if isinstance(item, Release):
            self._release(item)
            return ()
        if isinstance(item, Mark) and item.what != "marker":
            out = self._stop(item.t, item.t_known)
            if item.what == "piece":
                self._forget()
            return (*out, item)
        return (item,)

    def close(self, time: float) -> Items:
        return self._stop(time, time)

    def _hear(self, scored: Scored) -> list[Message]:
        raise NotImplementedError

    def _release(self, release: Release) -> None:
        self._released = min(self._released, release.t)

    def _stop(self, until: float, now: float) -> list[Message]:
        """The playing stopped at `until` at the latest."""
        return self._close_chunk(until, now)

    def _forget(self) -> None:
        self._mechanism.reset()

    def _end(self, scored: Scored, until: float) -> float:
        return max(scored.event.t, min(self._released, until))

    def _announce(
        self, scored: Scored, learned: float, labels: list[Message], echo: Return | None = None
    ) -> list[Message]:
        """The event leads, so that nothing is sent ahead of its surprise."""
        event, symbol = scored.event, scored.event.symbol
        repeated = echo.seq if echo else None
        if self._measure == "learned":
            peak = self._memory.cuts(symbol, learned, self._mechanism, repeated)
        else:
            peak = self._mechanism.peak(getattr(scored.prediction, self._measure))
            peak = peak and len(self._chunk) >= self._shortest
        closed = self._close_chunk(event.t, event.t_known) if peak or len(self._chunk) == self._longest else []
        message = event_message(scored, self._stream, not self._chunk, echo)
        self._chunk.append(scored)
        self._memory.extend(symbol, scored.seq, repeated)
        self._released = math.inf
        return [message, *labels, *closed]

    def _close_chunk(self, until: float, now: float) -> list[Message]:
        chunk = self._chunk
        if not chunk:
            return []
        self._chunk = []
        message = Chunk(
            stream=self._stream,
            t=chunk[0].event.t,
            t_known=now,
            first_seq=chunk[0].seq,
            last_seq=chunk[-1].seq,
            end=self._end(chunk[-1], until),
            mean_surprise=sum([scored.prediction.surprise for scored in chunk]) / len(chunk),
            label=self._memory.close(),
        )
        return [message]


class MusicStructure(Structure):
    """Labels a chord or note when the next begins, or after `silence` seconds of rest."""

    def __init__(
        self, labels: LabelSettings, chunks: ChunkSettings, mode: Mode, stream: str, phrasing: Phrasing, silence: float
    ) -> None:
        super().__init__(chunks, mode, stream, chunks.measure)
        self._settings, self._phrasing, self._silence = labels, phrasing, silence
        self._echo = Echo(mode, RETURNS_AFTER[mode])
        self._latest: Scored | None = None

    def feed(self, item: Any) -> Items:
        if type(item) is Guessed:
            return (guess_message(item, self._stream),)
        if type(item) is Recolouring:
            return (colour_message(item, self._latest, self._stream),) if self._latest else ()
        return super().feed(item)

    def warm(self) -> None:
        self._phrasing.warm()
        self._echo.warm()

    def expire(self) -> Items:
        return self._stop(self.deadline, self.deadline)

    def _hear(self, scored: Scored) -> list[Message]:
        labels, chunk = self._label(scored.event.t, scored.t_known, scored)
        self._latest = scored
        return self._announce(scored, chunk, labels, self._echo.step(scored.seq, scored.event.t, scored.event.symbol))

    def _release(self, release: Release) -> None:
        super()._release(release)
        # A melody may rest while its accompaniment goes on, and then no silence is marked.
        if self._chunk:
            self.deadline = max(self._released + self._silence, release.t_known)

    def _stop(self, until: float, now: float) -> list[Message]:
        return self._label(until, now, None)[0] + super()._stop(until, now)

    def _forget(self) -> None:
        super()._forget()
        self._phrasing.reset()
        self._echo.reset()

    def _label(self, until: float, now: float, after: Scored | None) -> tuple[list[Message], float]:
        """The labels of the latest event, unless it has them, and the strength of a chunk start after it."""
        self.deadline = math.inf
        if not self._chunk:
            return [], 1.0
        scored = self._chunk[-1]
        end = self._end(scored, until)
        accent, boundary, chunk, centre = self._phrasing.read(scored, end, after)
        labels = Labels(
            stream=self._stream,
            t=scored.event.t,
            t_known=now,
            seq=scored.seq,
            end=end,
            accent=accent >= self._settings.accent_threshold,
            accent_strength=accent,
            boundary=boundary >= self._settings.boundary_threshold,
            boundary_strength=boundary,
            tonal_centre=centre,
        )
        return [labels], chunk


class SpeechStructure(Structure):
    """Labels a syllable with the prosody that the speech adapter finds for it."""

    def __init__(self, chunks: ChunkSettings, stream: str) -> None:
        # No network has learned where chunks of speech begin.
        super().__init__(chunks, "speech", stream, "surprise" if chunks.measure == "learned" else chunks.measure)
        self._waiting: deque[Scored] = deque()

    def feed(self, item: Any) -> Items:
        if isinstance(item, Mark) and item.what == "gap":  # the adapters have said all that they will
            return (*(self._without_prosody(item.t_known) for _ in range(len(self._waiting))), *super().feed(item))
        if not isinstance(item, Prosody):
            return super().feed(item)
        if not self._waiting:
            return ()
        labels = self._label(item)
        if self._waiting:
            return (labels,)
        self._released = item.end
        return (labels, *(self._close_chunk(item.end, item.t_known) if item.boundary else ()))

    def close(self, time: float) -> Items:
        return [self._without_prosody(time) for _ in range(len(self._waiting))] + self._stop(time, time)

    def _hear(self, scored: Scored) -> list[Message]:
        self._waiting.append(scored)
        overdue = len(self._waiting) > UNLABELLED
        return self._announce(scored, 0.0, [self._without_prosody(scored.t_known)] if overdue else [])

    def _label(self, prosody: Prosody) -> Labels:
        scored = self._waiting.popleft()
        fields: dict[str, Any] = {name: getattr(prosody, name) for name in Prosody.__dataclass_fields__}
        fields["t"] = scored.event.t
        return Labels(stream=self._stream, seq=scored.seq, **fields)

    def _without_prosody(self, now: float) -> Message:
        """Syllables given as symbols have no sound, so nothing speaks for an accent or a boundary."""
        scored = self._waiting.popleft()
        return Labels(
            stream=self._stream,
            t=scored.event.t,
            t_known=now,
            seq=scored.seq,
            end=self._waiting[0].event.t if self._waiting else self._end(scored, now),
            accent=False,
            accent_strength=0.0,
            boundary=False,
            boundary_strength=0.0,
        )
