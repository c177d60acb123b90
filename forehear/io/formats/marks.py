"""Passages that a user marked: typed, or drawn in Audacity or Praat."""

import re
from pathlib import Path

from forehear.errors import InputError
from forehear.io.formats.common import read_text, within
from forehear.io.formats.textgrid import read_textgrid

TIER = "marks"
_TIME = r"((?:\d{1,4}:){0,2}\d{1,9}(?:[.,]\d*)?)"
_SPAN = re.compile(rf"\s*{_TIME}(?:\s*[-–]\s*|\s+){_TIME}(?:\s.*)?")


def parse_mark(text: str) -> tuple[float, float]:
    """Two times such as `1:20-1:45.5` or `80 105.5`, and any label after them."""
    start, end = _times(text)
    if end <= start:
        raise InputError(f"the mark {text[:40]!r} must end after it starts")
    return start, end


def _times(text: str) -> list[float]:
    if not (match := _SPAN.fullmatch(text)):
        raise InputError(f"a mark is two times, such as 1:20-1:45, not {text[:40]!r}")
    parts = (time.replace(",", ".").split(":")[::-1] for time in match.groups())
    return [sum(float(part) * 60**place for place, part in enumerate(time)) for time in parts]


def read_marks(path: Path) -> list[tuple[float, float]]:
    """The labelled intervals of a TextGrid's tier `marks` or only tier, or else a mark on each line of a text."""
    if path.suffix.lower() == ".textgrid":
        tiers = [tier for tier in read_textgrid(path) if not tier.points]
        named = tiers if len(tiers) == 1 else [tier for tier in tiers if tier.name.lower() == TIER]
        if not named:
            raise InputError(f"{path}: has no interval tier named {TIER!r}")
        marks = [(span.start, span.end) for tier in named for span in tier.spans]
    else:
        with within(path):
            try:
                lines = [line.strip() for line in read_text(path).splitlines()]
            except OSError as error:
                raise InputError(error.strerror or str(error)) from None
            # Audacity puts a label's frequencies after a backslash, and a point has the same time twice.
            marks = [parse_mark(line) for line in lines if line[:1] not in "\\#" and len({*_times(line)}) > 1]
    if not marks:
        raise InputError(f"{path}: marks no passage")
    return marks
