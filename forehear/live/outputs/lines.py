"""Messages as lines of coloured text. `watch` shows what anyone has published, so no field is trusted."""

from contextlib import suppress

from forehear.live.outputs.sink import Record
from forehear.symbols import ROOTS
from forehear.terminal import printable

Line = list[tuple[str, str]]  # texts, each with a style as rich names them

BAR, METER = 10, 8  # characters
MOST_WAITING = 20  # lines held for their labels
MOST_STREAMS = 256
HEADING = f"{'time':>7}  {'heard':<11} {'surprise':<{BAR + 5}} {'entropy':>7}  {'expected next':<15} labels"
MARKS = {"silence": "silence", "piece": "new piece", "gap": "gap: input was lost", "marker": "marker"}
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def _text(value: object, longest: int = 200) -> str:
    return printable(str(value)[:longest])


def _bar(level: float, width: int, style: str) -> Line:
    filled = min(max(round(level * width), 0), width)
    return [("█" * filled, style), ("·" * (width - filled), "dim")]


def _event(event: Record) -> Line:
    level = event["level"]
    colour = "bold red" if level > 0.8 else "yellow" if level > 0.5 else "green"
    expected = "".join(f"{_text(symbol, 11)} {p:.0%}" for symbol, p in event["next"][:1])
    heard = f"({_text(event['symbol'], 10)})" if event.get("held") else _text(event["symbol"], 11)
    return [
        (f"{heard:<12}", colour if level > 0.8 else "bold"),
        *_bar(level, BAR, colour),
        (f"{event['surprise']:5.1f} {event['entropy']:7.1f}  ", ""),
        (f"{expected:<15} ", "cyan"),
    ]


def _labels(labels: Record) -> list[str]:
    words = [_text(labels.get("accent_type") or "accent")] if labels["accent"] else []
    return words + ([_text(labels.get("boundary_type") or "end")] if labels["boundary"] else [])


def _status(status: Record) -> Line:
    state = _text(status["state"])
    line = [(f"{_text(status['stream'])} ", "bold"), (state, "green" if state == "listening" else "yellow")]
    if state not in ("listening", "waiting"):
        return line
    facts = [_text(status["style"]).replace("\\", "/").rpartition("/")[2]]
    facts += [] if status["learning"] else ["not learning"]
    facts += [f"{status['latency_ms']:.1f} ms"] if "latency_ms" in status else []
    facts += [f"{dropped:d} dropped"] if (dropped := sum(status["dropped"].values())) else []
    return [
        *line,
        ("  in ", "dim"),
        *_bar(status["input_level"], METER, "red" if status["input_level"] > 0.98 else "green"),
        (f"  {', '.join(facts)}", "dim"),
        *((f"  {_text(problem)}", "red") for problem in status["problems"].values()),
    ]


class Board:
    """Turns records into lines that are final, and a foot of those that may still change."""

    def __init__(self) -> None:
        self._done: list[Line] = []
        self._waiting: list[tuple[tuple[str, object] | None, Line]] = []  # with the event whose labels are awaited
        self._statuses: dict[str, Line] = {}
        self._centres: dict[str, int] = {}

    def add(self, record: Record) -> None:
        """Take a message or a status. One that is malformed is passed over."""
        with suppress(*_FAULTS):
            self._take(record)
        while self._waiting and (self._waiting[0][0] is None or len(self._waiting) > MOST_WAITING):
            self._done.append(self._waiting.pop(0)[1])

    def done(self, *, waiting_too: bool = False) -> list[Line]:
        """The lines that are new. Labels that come after their event's line has gone get a line of their own."""
        done, self._done = self._done, []
        while waiting_too and self._waiting:
            done.append(self._waiting.pop(0)[1])
        return done

    def foot(self) -> list[Line]:
        """The events that await their labels, the heading, and each stream's status."""
        return [*(line for _, line in self._waiting), self.heading(), *self._statuses.values()]

    def heading(self) -> Line:
        """The names of the columns."""
        return [*self._name(""), (HEADING, "reverse")]

    def _name(self, stream: str) -> Line:
        width = min(max(map(len, self._statuses)), 16) if len(self._statuses) > 1 else 0
        return [(f"{_text(stream, width):<{width}} ", "magenta")] if width else []

    def _start(self, record: Record) -> Line:
        return [*self._name(record["stream"]), (f"{record['t']:7.1f}  ", "dim")]

    def _take(self, record: Record) -> None:
        kind, stream = record["kind"], record["stream"]
        if kind == "status" and record["state"] == "stopped":
            self._statuses.pop(stream, None)
            self._centres.pop(stream, None)
        elif kind == "status" and (stream in self._statuses or len(self._statuses) < MOST_STREAMS):
            self._statuses[stream] = _status(record)
        elif kind == "event":
            self._waiting.append(((stream, record["seq"]), self._start(record) + _event(record)))
        elif kind == "mark":
            words = _text(record.get("text") or MARKS[record["what"]])
            self._waiting.append((None, [*self._start(record), (f"-- {words}", "blue")]))
        elif kind == "labels":
            self._label(record)

    def _label(self, labels: Record) -> None:
        stream, centre, words = labels["stream"], labels.get("tonal_centre"), _labels(labels)
        if centre is not None and self._centres.get(stream) != centre and stream in self._statuses:
            words.append(f"in {ROOTS[centre]}")
            self._centres[stream] = centre
        for place, (key, line) in enumerate(self._waiting):
            if key == (stream, labels["seq"]):
                self._waiting[place] = (None, [*line, (", ".join(words), "")])
                return
        if words:
            self._done.append([*self._start(labels), (" " * (HEADING.index("labels") - 9) + ", ".join(words), "")])
