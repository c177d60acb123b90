"""A text that is to be read aloud, and what its marks ask for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Tune = Literal["rise", "fall"]


class ScriptLine(NamedTuple):
    """`number` is the one that an editor gives it, and `places` are those of its words in `Script.words`."""

    number: int
    text: str
    places: range
    tune: Tune | None


class ScriptWord(NamedTuple):
    """`text` keeps its punctuation. Words between one pair of asterisks share a `stress`, which is otherwise 0."""

    text: str
    line: ScriptLine
    stress: int


@dataclass(frozen=True)
class Script:
    """Every line has a word at least."""

    lines: list[ScriptLine]
    words: list[ScriptWord]
