"""One live stream: a listener, its clock, and where its messages go."""

import asyncio
import logging
import math
import secrets
import statistics
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from forehear.config.settings import Settings
from forehear.engine.memory import Memory
from forehear.errors import InputError
from forehear.io.devices.clock import now
from forehear.io.results.retakes import Retakes
from forehear.live.inputs import controls
from forehear.live.outputs.publisher import Publisher
from forehear.live.outputs.sink import Record, Sink
from forehear.messages import VERSION, Message
from forehear.music.midi import KIND, NOTE_ON
from forehear.piece import Medium
from forehear.samples import sane
from forehear.signals import Audio, Control, Midi, Release, Signal, Sound

if TYPE_CHECKING:
    from forehear.adapters.audio.music_detector import MusicDetector
    from forehear.io.store.memory_file import MemoryFile
    from forehear.io.takes.recorder import Recorder
    from forehear.listener import Listener
    from forehear.live.word_worker import WordWorker

log = logging.getLogger(__name__)

MOST_A_SECOND = {"control": 100, "symbol": 2000}
PEAK_HOLD = 1.5  # seconds; longer than from one status to the next
BACKLOG = 0.1  # seconds after a pause in which input is what piled up during it
QUIETEST = -60.0  # dB, at the bottom of the meter


class Stream:
    """Its time is that of the wall clock, unless it is `paced`: then its input, samples or a file, tells the time."""

    def __init__(
        self,
        settings: Settings,
        listener: "Listener",
        medium: Medium,
        source: str,
        sinks: Sequence[Sink],
        *,
        paced: bool = False,
        speed: float = 1.0,
    ) -> None:
        self.settings, self.listener, self.medium, self.source = settings, listener, medium, source
        self.name, self.run = listener.stream, secrets.token_hex(6)
        self.paced, self.speed = paced, speed
        self._metre = settings.metre.signature
        self.publisher = Publisher(settings, self.name, self.run, self._receive)
        self.publisher.on_connect = self.report
        self.sinks = [self.publisher, *sinks]
        self.state = "starting"
        self.origin = now()  # the clock at t = 0
        self.rate: int | None = None  # of audio
        self.problems: dict[str, str] = {}
        self.events = self.lost = self.ignored = 0
        self.first_memory: Memory | None = None
        self.memory_file: MemoryFile | None = None
        self.recorder: Recorder | None = None
        self.worker: WordWorker | None = None
        self._retakes = Retakes(listener.script) if listener.script else None
        self.styles = list(dict.fromkeys([listener.style, *settings.styles]))
        self._peaks: deque[tuple[float, float]] = deque()  # levels, falling, each with its time
        self._timer: asyncio.TimerHandle | None = None
        self._timer_for = math.inf
        self._awake = self._deaf_until = -math.inf
        self._told: Counter[str] = Counter()
        self._told_in = 0  # the second that `_told` counts
        self._sounding = False
        self._detector: MusicDetector | None = None
        if medium == "audio" and settings.mode is None:
            from forehear.adapters.audio import music_detector

            self._detector = music_detector.MusicDetector(music_detector.LIVE_SECONDS)
        self._judged = 0.0  # the stream's time at the detector's last verdict

    def begin(self) -> None:
        """Start the take, if one is wanted, and say that the stream is there."""
        if self.settings.live.record:
            from forehear.io.takes.recorder import Recorder

            settings = self.settings.model_copy(update={"mode": self.listener.mode})
            parent = self.settings.live.record
            self.recorder = Recorder(parent, self.name, settings, self.medium, self.rate, self.first_memory)
            log.info("recording to %s", self.recorder.folder)
        self._awake = now()
        self.state = "waiting" if "input" in self.problems else "listening"
        self.report()

    @property
    def open(self) -> bool:
        """Whether it has begun and not ended, and so takes input."""
        return self.state in ("listening", "waiting")

    def time(self, stamp: float | None = None) -> float:
        """The stream's time at a moment on `io.devices.clock.now`, by default this one."""
        return max(((now() if stamp is None else stamp) - self.origin) * self.speed, 0.0)

    def feed(self, signal: Signal) -> None:
        """Record a signal, hear it, and queue its messages at every output."""
        self._hear(signal := self.listener.admit(signal))
        if self.worker:
            self.worker.hear(signal)
            self._take_words(self.worker)
        if type(signal) is Midi:
            if len(signal.data) == 3 and signal.data[0] & KIND == NOTE_ON:
                self._meter(signal.data[2] / 127)
        elif isinstance(signal, Audio) and len(signal.samples):
            self._meter(1 - 20 * math.log10(float(abs(sane(signal.samples)).max()) + 1e-9) / QUIETEST)
            if self._detector:
                self._hint(self._detector, signal)
        elif type(signal) is Control and signal.action == "metre" and signal.value != self._metre:
            self._metre = None if signal.value is None else str(signal.value)
            self.report()

    def _hear(self, signal: Signal) -> None:
        if self.recorder:
            self.recorder.signal(signal)
        self._emit(self.listener.feed(signal))

    def _take_words(self, worker: "WordWorker") -> None:
        self.complain("script" if self.listener.script else "recognise", worker.problem)
        for word in worker.words(self.listener.now):
            self._hear(word)

    def _hint(self, detector: "MusicDetector", block: Audio) -> None:
        """With no mode given, sound is heard as speech, which may not be what was meant."""
        detector.hear(block, self.events)
        if block.t >= self._judged + 1:
            self._judged = block.t
            self.complain("mode", detector.HINT if detector.hears_music else None)

    def advance(self, t: float) -> None:
        """Say that no input came before the stream time `t`, and queue what that settles."""
        self._emit(self.listener.advance(t))

    def _emit(self, messages: list[Message]) -> None:
        if messages:
            self._send(messages)
        if not self.paced and (deadline := self.listener.deadline) != self._timer_for:
            self._wake_at(deadline)

    def _send(self, messages: list[Message]) -> None:
        records = [message.to_dict() for message in messages]
        for sink in self.sinks:  # MQTT is first
            for record in records:
                sink.put(record | {"run": self.run}, self.origin + record["t_known"] / self.speed)
        for message, record in zip(messages, records, strict=True):
            if self.recorder:
                self.recorder.message(record)
            self.events += message.kind == "event"
            if self._retakes:
                self._retakes.add(message)

    def _wake_at(self, deadline: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._timer_for = None, deadline
        if deadline < math.inf:
            self._timer = asyncio.get_running_loop().call_later(deadline - self.time(), self._wake, deadline)

    def _wake(self, deadline: float) -> None:
        # No further than the deadline: a note stamped just after it may still be on its way from the port's thread.
        self._timer_for = math.inf
        self.advance(deadline)

    def fresh(self, stamp: float) -> bool:
        """Whether input of this moment can be believed. What piles up while the process is suspended cannot."""
        self.tick()
        if stamp >= self._deaf_until:
            return True
        self.lost += 1
        return False

    def tick(self) -> None:
        """Called several times a second, so that a longer wait means that the process or the machine was asleep."""
        before, self._awake = self._awake, now()
        if not self.paced and self.open and self._awake - before > max(self.settings.live.stale_after, 1.0):
            log.warning("%s: nothing was heard for %.0f s while forehear was held up", self.name, self._awake - before)
            self.gap()
            self._deaf_until = now() + BACKLOG

    def gap(self) -> None:
        """Say that input was lost until now."""
        self._sounding = False
        self.feed(Control(self._present(), "gap"))

    def input_state(self, problem: str | None) -> None:
        """Say what is wrong with the input, or that it is there."""
        self.complain("input", problem)
        if self.open and self.state != (state := "waiting" if problem else "listening"):
            self.state = state
            self.report()

    def complain(self, part: str, problem: str | None) -> None:
        """Set the problem that status shows for a part such as "input", or with None clear it."""
        if problem:
            self.problems[part] = problem
        else:
            self.problems.pop(part, None)

    def _present(self) -> float:
        return self.listener.now if self.paced else self.time()

    def _receive(self, kind: str, payload: bytes) -> None:
        try:
            values = controls.words(payload, *(("action", "value") if kind == "control" else ("symbol",)))
        except InputError as error:
            self.ignore(f"{kind}: {error}")
        else:
            self.tell(kind, values)

    def tell(self, kind: str, values: Sequence[Any]) -> None:
        """Take a control or a symbol from outside."""
        if not self.open:
            return
        if self._told_in != (second := int(now())):
            self._told_in, self._told = second, Counter()
        self._told[kind] += 1
        try:
            if self._told[kind] > MOST_A_SECOND[kind]:
                raise InputError(f"more than {MOST_A_SECOND[kind]} a second")
            if kind == "control":
                self.control(controls.request(values, self.styles))
            elif self.medium != "symbols" or self.paced:
                raise InputError("only `listen --symbols` takes them")
            elif self.fresh(now()):
                self._symbol(values)
        except InputError as error:
            self.ignore(f"{kind}: {error}")

    def _symbol(self, values: Sequence[Any]) -> None:
        t = self.time()
        event = controls.symbol(values, self.listener.mode, t)
        if event and not self._sounding:
            self.feed(Sound(t, t, True))
        if event:
            self.feed(event)
            self._meter(1.0)
        elif self._sounding:
            self.feed(Release(t, t))
            self.feed(Sound(t, t, False))
        self._sounding = event is not None

    def control(self, request: controls.Request, t: float | None = None) -> None:
        """Obey a request at the stream time `t`, by default now."""
        action, value = request
        if value is None and action == "learn":
            value = not self.listener.learning
        elif value is None and action == "style":
            value = self.styles[(self.styles.index(self.listener.style) + 1) % len(self.styles)]
        self.feed(Control(self._present() if t is None else t, action, value))
        if action in ("learn", "style"):
            self.report()

    def ignore(self, why: str) -> None:
        """Count something from outside that could not be used, and now and then log why."""
        self.ignored += 1
        if self.ignored.bit_count() == 1:  # at 1, 2, 4, 8...: a flood must not fill the log
            log.warning("%s: ignored (%d so far): %s", self.name, self.ignored, why)

    def _meter(self, level: float) -> None:
        while self._peaks and self._peaks[-1][0] <= level:
            self._peaks.pop()
        self._peaks.append((level, now()))

    @property
    def level(self) -> float:
        """The recent peak of the input, from 0 to 1."""
        while self._peaks and now() - self._peaks[0][1] > PEAK_HOLD:
            self._peaks.popleft()
        return min(max(self._peaks[0][0], 0.0), 1.0) if self._peaks else 0.0

    def all_problems(self) -> dict[str, str]:
        """What is wrong now, by part, with the outputs and the take included."""
        problems = self.problems | {sink.name: sink.problem for sink in self.sinks if sink.problem}
        return problems | ({"record": self.recorder.problem} if self.recorder and self.recorder.problem else {})

    def status(self) -> Record:
        """The record that is published on the stream's status topic."""
        dropped = {"input": self.lost} | {sink.name: sink.dropped for sink in self.sinks}
        delays = self.publisher.delays
        recognising = self.listener.worded and not self.listener.script and not (self.worker and self.worker.failed)
        return {
            "v": VERSION,
            "kind": "status",
            "stream": self.name,
            "run": self.run,
            "state": self.state,
            "mode": self.listener.mode,
            "style": self.listener.style,
            "learning": self.listener.learning,
            **({"metre": self._metre} if self._metre else {}),
            **({"script": True} if self.listener.script else {}),
            **({"recognise": True} if recognising else {}),
            "input": self.source,
            "medium": self.medium,
            "input_level": round(self.level, 3),
            **({"latency_ms": round(1000 * max(statistics.median(delays), 0), 2)} if delays else {}),
            "events": self.events,
            "dropped": dropped | ({"record": self.recorder.dropped} if self.recorder else {}),
            "ignored": self.ignored,
            "problems": self.all_problems(),
            "epoch": time.time() - (now() - self.origin),
            "t": self.time(),
            "speed": self.speed,
        }

    def report(self) -> None:
        """Queue the status at every output."""
        if self.state not in ("starting", "stopping"):
            status = self.status()
            for sink in self.sinks:
                sink.put(status)

    def end(self) -> None:
        """Say all that is pending."""
        self.state = "stopping"
        if self.worker:
            self.origin = max(self.origin, now() - self._present() / self.speed)  # or the last words would seem stale
            self._take_words(self.worker)
        self.advance(self._present())
        self._emit(self.listener.close())
        self._wake_at(math.inf)

    def store(self) -> None:
        """Save the memory and close the take, after the end. A fault in one does not cost the other."""
        faults = []
        for line in self._retakes.summary() if self._retakes else ():
            log.info("%s: %s", self.name, line)
        try:  # the memory first: a long take's TextGrid is slow, and may not be waited for
            if self.memory_file:
                self.memory_file.save(self.listener.memory())
        except InputError as error:
            faults.append(str(error))
        try:
            if self.recorder:
                self.recorder.close(self.listener.now)
        except InputError as error:
            faults.append(str(error))
        if faults:
            raise InputError("; ".join(faults))
