"""Praat's TextGrid files, in the long, the short and the chronological text form."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from forehear.errors import InputError
from forehear.io.results import seals
from forehear.io.results.tables import harmless
from forehear.messages import Chunk, Colour, Event, Labels, Line, Mark, Message, Phrase, Word

LARGEST = 256 << 20  # bytes; ten hours of phones take about 40 MB
CHRONOLOGICAL = "Praat chronological TextGrid text file"
SHORTEST = 0.001  # seconds, of a written interval, and between written points
SPEECH_TIERS = ("accent_strength", "boundary_strength", "phrases", "main", "lines")

# The format is a row of free-standing numbers, quoted texts and <flags>. All else, such as `xmin =`, is comment.
_TOKEN = re.compile(r'"(?P<text>[^"]*+(?:""[^"]*+)*+)"|![^\n]*|\[[^\]\[\n]*\]|(?P<value>[-+\d<][^\s"]*)|[^\s"=]+')


class Span(NamedTuple):
    """An interval, or a point if `start` equals `end`."""

    start: float
    end: float
    text: str


class Tier(NamedTuple):
    """A tier of intervals or, with `points`, what Praat calls a TextTier. Times are in seconds."""

    name: str
    spans: list[Span]  # in order, without the empty ones
    points: bool = False


def read_textgrid(path: Path) -> list[Tier]:
    """praatio's reader is not used: it drops minus signs, refuses exponents and accepts a file that is cut short."""
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f"{path}: larger than {LARGEST >> 20} MB, the limit for a TextGrid")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if raw.startswith(b"ooBinaryFile"):
        raise InputError(f"{path}: a binary TextGrid; in Praat, use 'Save as text file'")
    try:
        return _tiers(_Tokens(raw.decode(json.detect_encoding(raw))))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text; save it again in one of those") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


class _Tokens:
    def __init__(self, content: str) -> None:
        self._content, self._place = content, 0
        self._rest = (match for match in _TOKEN.finditer(content) if match.lastgroup)
        self._matches: Iterator[re.Match[str]] = self._rest

    def take(self, kind: str) -> str:
        match = next(self._matches, None)
        if match is None:
            raise ValueError("not a whole TextGrid: it ends too soon")
        self._place = match.start()
        if match.lastgroup != kind:
            raise self.fault(f"expected {'a quoted text' if kind == 'text' else 'a number'}, found {match[0][:30]!r}")
        return match[kind].replace('""', '"').strip()

    def number(self) -> float:
        value = self.take("value")
        if not re.fullmatch(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?", value) or not math.isfinite(float(value)):
            raise self.fault(f"{value[:30]!r} is not a number as Praat writes them, such as 1.25")
        return float(value)

    def more(self) -> bool:
        if match := next(self._matches, None):
            self._matches = chain([match], self._rest)
        return bool(match)

    def finish(self) -> None:
        if match := next(self._matches, None):
            self._place = match.start()
            raise self.fault("more follows than the sizes of the tiers allow for")

    def fault(self, cause: str) -> ValueError:
        line = self._content.count("\n", 0, self._place) + 1
        return ValueError(f"line {line}: {cause}")


def _tiers(tokens: _Tokens) -> list[Tier]:
    try:
        form = tokens.take("text")
        known = form == CHRONOLOGICAL or (form.startswith("ooTextFile") and tokens.take("text") == "TextGrid")
    except ValueError:
        known = False
    if not known:
        raise ValueError('not a TextGrid, which begins with File type = "ooTextFile" and Object class = "TextGrid"')
    tokens.number(), tokens.number()
    tiers = list(_by_time(tokens) if form == CHRONOLOGICAL else _by_tier(tokens))
    for tier in tiers:
        tier.spans.sort()
    return tiers


def _by_tier(tokens: _Tokens) -> Iterator[Tier]:
    for _ in range(int(tokens.number()) if tokens.take("value") == "<exists>" else 0):
        tier = _heading(tokens)
        for _ in range(int(tokens.number())):
            _entry(tokens, tier)
        yield tier
    tokens.finish()


def _by_time(tokens: _Tokens) -> list[Tier]:
    """All the headings come first, and then each entry after the number of its tier."""
    tiers = [_heading(tokens) for _ in range(int(tokens.number()))]
    while tokens.more():
        if (number := tokens.number()) not in range(1, len(tiers) + 1):
            raise tokens.fault(f"an entry belongs to tier {number:g}, and there are {len(tiers)}")
        _entry(tokens, tiers[int(number) - 1])
    return tiers


def _heading(tokens: _Tokens) -> Tier:
    kind = tokens.take("text")
    if kind not in ("IntervalTier", "TextTier"):
        raise tokens.fault(f"expected an IntervalTier or a TextTier, found {kind[:30]!r}")
    tier = Tier(tokens.take("text"), [], points=kind == "TextTier")
    tokens.number(), tokens.number()
    return tier


def _entry(tokens: _Tokens, tier: Tier) -> None:
    start = tokens.number()
    end = start if tier.points else tokens.number()
    if end < start:
        raise tokens.fault(f"an interval of the tier {tier.name!r} ends before it starts")
    if text := tokens.take("text"):
        tier.spans.append(Span(start, end, text))


def render(messages: Iterable[Message], end: float) -> str:
    """One stream's messages as a TextGrid that lasts until `end`. Tiers that its mode lacks are left out."""
    events: dict[int, Event] = {}
    spans: dict[str, list[Span]] = {name: [] for name in ("words", "events", "surprise", "accents", "chunks")}
    points: dict[str, list[Span]] = {name: [] for name in ("boundaries", "gaps", "markers")}
    names: list[Span] = []
    spoken: dict[str, list[Span]] = {name: [] for name in SPEECH_TIERS}

    def add(event: Event, until: float) -> None:
        spans["events"].append(Span(event.t, until, event.symbol))
        spans["surprise"].append(Span(event.t, until, f"{event.surprise:.2f}"))

    for message in messages:
        if isinstance(message, Event):
            events[message.seq] = message
            names += [Span(message.t, message.t, message.name)] if message.name else []
        elif isinstance(message, Colour):
            names.append(Span(message.t, message.t, message.name))
        elif isinstance(message, Labels):
            if message.seq in events:
                add(events.pop(message.seq), message.end)
            for name in ("accent_strength", "boundary_strength") if message.measures is not None else ():
                spoken[name].append(Span(message.t, message.end, f"{getattr(message, name):.2f}"))
            if message.accent:
                spans["accents"].append(Span(message.t, message.end, message.accent_type or "*"))
            if message.boundary:
                points["boundaries"].append(Span(message.end, message.end, message.boundary_type or "%"))
        elif isinstance(message, Word):
            spans["words"].append(Span(message.t, message.end, message.text))
        elif isinstance(message, Phrase):
            spoken["phrases"].append(Span(message.t, message.end, message.text or "phrase"))
            spoken["main"].append(Span(message.main, message.main, "main"))
        elif isinstance(message, Line):
            verdict = "; ".join(message.problems) or "ok"
            spoken["lines"].append(Span(message.t, message.end, f"line {message.number}: {verdict}"))
        elif isinstance(message, Chunk):
            spans["chunks"].append(Span(message.t, message.end, str(message.label)))
        elif isinstance(message, Mark) and message.what in ("gap", "marker"):
            points[f"{message.what}s"].append(Span(message.t, message.t, message.text or message.what))
    for event in events.values():
        add(event, end)
    tiers = [Tier(name, found) for name, found in spans.items() if found or name != "words"]
    tiers += [Tier(name, found, True) for name, found in points.items()]
    tiers += [Tier(name, found, name == "main") for name, found in spoken.items() if found]
    text = write_textgrid(tiers + [Tier("names", names, True)] * bool(names), end)
    # On a line that is there anyway, since many readers of TextGrids count lines. Praat drops it on saving.
    return seals.sealed(harmless(text).replace("item []: ", f"item []: ! {seals.PLACE}", 1))


def write_textgrid(tiers: Iterable[Tier], end: float) -> str:
    """The tiers in Praat's long text form, lasting until `end` seconds at least."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    entries = [(tier, list(_apart(tier))) for tier in tiers]
    end = max(end, SHORTEST, *(spans[-1].end for _, spans in entries if spans))
    grid: dict[str, Any] = {"xmin": 0, "xmax": end, "tiers": []}
    for tier, spans in entries:
        kind, rows = ("TextTier", [span[1:] for span in spans]) if tier.points else ("IntervalTier", spans)
        grid["tiers"].append({"class": kind, "name": tier.name, "xmin": 0, "xmax": end, "entries": rows})
    return getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True)


def _apart(tier: Tier) -> Iterator[Span]:
    """Praat keeps only one of two entries that start together, so the later one is moved on."""
    spans, free = sorted(tier.spans, key=lambda span: span.start), 0.0
    for n, span in enumerate(spans):
        start = round(max(span.start, free), 6)
        following = spans[n + 1].start if n + 1 < len(spans) else math.inf
        free = round(max(min(span.end, following), start + SHORTEST), 6)
        yield Span(start, start if tier.points else free, span.text.replace("\0", ""))
