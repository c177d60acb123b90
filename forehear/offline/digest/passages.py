"""A digest: which passages, and writing them out."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from forehear.errors import InputError
from forehear.jit import Ints
from forehear.offline.analysis.result import Result
from forehear.offline.digest import coverage, values
from forehear.offline.digest.greedy import Greedy
from forehear.offline.digest.problem import Problem, lay_out
from forehear.offline.digest.text import Text, text_of
from forehear.offline.digest.values import Weights

Method = Literal["compress", "coverage", "mmr"]
Value = Literal["frequency", "surprise"]

SHORTEST = 3.0  # seconds; briefer passages cover more, but are hard to follow


class Segment(NamedTuple):
    """One passage of a digest, from `t` to `end` seconds of the performance."""

    t: float
    end: float
    heard: list[str]  # its symbols or words


@dataclass(frozen=True)
class Digest:
    """`coverage` is the share of all the concepts' value that the segments hold."""

    result: Result = field(repr=False)
    segments: list[Segment]
    coverage: float
    optimal: bool  # proven, over the whole take

    @property
    def seconds(self) -> float:
        """How long the passages last together."""
        return sum(segment.end - segment.t for segment in self.segments)

    def to_dict(self) -> dict[str, Any]:
        """What `digest --json` prints."""
        facts = {"seconds": self.seconds, "coverage": self.coverage, "optimal": self.optimal}
        return {"stream": self.result.name, **facts, "segments": [segment._asdict() for segment in self.segments]}

    def save(self, path: Path | str, *, force: bool = False) -> None:
        """The passages end to end: as sound if sound was heard, else as MIDI."""
        from forehear.offline.digest.writing import write

        write(self.result, [segment[:2] for segment in self.segments], Path(path), force)


def check_lengths(seconds: float, shortest: float | None = None) -> None:
    """Raise `InputError` unless a digest and its shortest passage can last so many seconds."""
    if not 1 <= seconds < math.inf:
        raise InputError(f"a digest must last a second or more, not {seconds:g}")
    if shortest is not None and not 1 <= shortest <= seconds:
        raise InputError(f"the shortest passage must last from 1 to the digest's {seconds:g} seconds, not {shortest:g}")


def digest(
    result: Result,
    seconds: float = 60,
    *,
    method: Method = "compress",
    value: Value | Weights = "frequency",
    shortest: float | None = None,
    exact: bool = False,
) -> Digest:
    """The passages that best stand for `result` in `seconds`. `exact` prunes nothing, however long that takes."""
    check_lengths(seconds, shortest)
    if method not in get_args(Method):
        raise InputError(f"a digest's method is {' or '.join(get_args(Method))}, not {method!r}")
    if not isinstance(value, Weights) and value not in get_args(Value):
        raise InputError(f"a digest's value is {' or '.join(get_args(Value))} or learned weights, not {value!r}")
    if not result.rows:
        return Digest(result, [], 0.0, True)
    text = text_of(result, seconds)
    if isinstance(value, Weights) and value.kind != (kind := values.kind_of(text, result.mode)):
        raise InputError(f"{result.name}: is heard as {kind}, but the weights were learned on {value.kind}")
    edges = text.units(method == "compress", seconds / 2)
    problem = _valued(text, edges, value, seconds, shortest or min(SHORTEST, max(seconds / 2, 1)))
    if not shortest and problem.reach.max() < 0:  # only snatches were played
        problem = replace(problem, shortest=1.0)

    chosen, optimal = np.ones(len(problem.t), bool), True
    if problem.length(chosen) > seconds:
        chosen, optimal = (Greedy(problem).by_relevance(), False) if method == "mmr" else coverage.best(problem, exact)
    segments = [
        Segment(float(problem.t[first]), float(problem.end[last]), text.tokens[edges[first] : edges[last + 1]])
        for first, last in problem.passages(chosen)
        if problem.end[last] - problem.t[first] >= 1 and (not shortest or 0 <= problem.reach[first] <= last)
    ]
    worth = np.maximum(problem.values, 0)
    share = float(worth @ problem.covered(chosen) / worth.sum()) if worth.any() else 1.0
    return Digest(result, segments, share if segments else 0.0, optimal)


def _valued(text: Text, edges: Ints, value: Value | Weights, seconds: float, shortest: float) -> Problem:
    if isinstance(value, Weights):
        concept, worth = text.bigram, value.values(values.bigram_features(text))
        cuts = value.values(values.cut_features(text, edges))
    else:
        concept, worth = (values.by_surprise if value == "surprise" else values.by_frequency)(text)
        cuts = -values.cut_costs(text, edges, worth, seconds)
    return lay_out(text, edges, concept, worth, cuts, seconds, shortest)
