"""Weights from marked passages, by a structured SVM trained with cutting planes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from forehear.errors import InputError
from forehear.jit import Bools, Floats
from forehear.offline.analysis.result import Result
from forehear.offline.digest import coverage, values
from forehear.offline.digest.greedy import Greedy
from forehear.offline.digest.problem import lay_out
from forehear.offline.digest.text import text_of

SLACK_COST = 1.0
ROUNDS = {False: 60, True: 10}  # with greedy guesses, which are quick, and then with the integer program's
TOLERANCE = 0.005  # of the loss, which runs from 0 to 1


class Example:
    """A take, and the units that its marks mostly cover. `columns` numbers the features, and gains this take's."""

    def __init__(self, result: Result, marks: Sequence[tuple[float, float]], columns: dict[str, int]) -> None:
        if not result.rows or not marks:
            raise InputError(f"{result.name}: learning needs something to hear and a marked passage")
        longest = max(end - start for start, end in marks)
        text = text_of(result, longest)
        edges = text.units(True, longest / 2)
        t, end = text.t[edges[:-1]], text.end[edges[1:] - 1]
        self.gold = np.zeros(len(t), bool)
        for start, stop in marks:
            inside = (start <= (t + end) / 2) & ((t + end) / 2 <= stop)
            if not inside.any():
                raise InputError(f"{result.name}: the mark from {start:g} to {stop:g} s holds no whole passage")
            self.gold |= inside
        problem = lay_out(text, edges, *values.by_frequency(text), np.zeros(len(edges)), 0.0, 1.0)
        briefest = min(end[last] - t[first] for first, last in problem.passages(self.gold))
        self.problem = replace(problem, seconds=problem.length(self.gold), shortest=min(briefest, 3.0))
        self.wanted = problem.covered(self.gold)
        if not self.wanted.any():
            raise InputError(f"{result.name}: the marks are too short to learn from; mark two events in a row or more")
        self.kind = values.kind_of(text, result.mode)
        self.bigrams = _matrix(values.bigram_features(text), columns)
        self.cuts = _matrix(values.cut_features(text, edges), columns)

    def features(self, chosen: Bools) -> Floats:
        """The sum of each feature over the bigrams and cuts of a choice of units."""
        return self.problem.covered(chosen) @ self.bigrams + self.problem.cuts(chosen) @ self.cuts

    def worst(self, weights: Floats, fine: bool) -> tuple[Floats, float]:
        """The guess that most breaks its margin: how its features fall short of the marked ones', and its loss.

        The loss is the share of the marked bigrams that it misses, which folds into the values of the concepts.
        """
        share = self.wanted / self.wanted.sum()
        problem = replace(self.problem, values=self.bigrams @ weights - share, cut_values=self.cuts @ weights)
        guess = coverage.best(problem)[0] if fine else Greedy(problem).by_coverage(np.ones(len(self.gold), bool))
        return self.features(self.gold) - self.features(guess), 1 - float(share @ problem.covered(guess))


def _matrix(featured: Iterable[list[str]], columns: dict[str, int]) -> sparse.csr_array:
    rows = [[columns.setdefault(name, len(columns)) for name in names] for names in featured]
    places = np.array([column for row in rows for column in row], int)
    return sparse.csr_array((np.ones(len(places)), places, np.cumsum([0, *map(len, rows)])), (len(rows), len(columns)))


def learn_digest(marked: Iterable[tuple[Result, Sequence[tuple[float, float]]]]) -> values.Weights:
    """Weights under which each result's marked passages, in seconds from and to, outscore other digests of it.

    Minimises |w|^2 / 2 + C * slack, such that w . (f(marked) - f(guess)) >= loss(guess) - slack for every guess.
    """
    columns: dict[str, int] = {}
    examples = [Example(result, marks, columns) for result, marks in marked]
    if len(kinds := {example.kind for example in examples}) != 1:
        raise InputError(
            f"weights are learned from one kind of event, not from {' and '.join(sorted(kinds)) or 'none'}"
        )
    for example in examples:
        for matrix in (example.bigrams, example.cuts):
            matrix.resize(matrix.shape[0], len(columns))
    weights: Floats = np.zeros(len(columns))
    planes, losses = weights[None], np.zeros(1)  # the marked passages themselves, which keep the slack above zero
    for fine, rounds in ROUNDS.items():
        for _ in range(rounds):
            guesses = [example.worst(weights, fine) for example in examples]
            plane, loss = (np.mean(part, axis=0) for part in zip(*guesses, strict=True))
            if loss - plane @ weights <= (losses - planes @ weights).max() + TOLERANCE:
                break
            planes, losses = np.vstack([planes, plane]), np.append(losses, loss)
            weights = widest_margin(planes, losses)
    return values.Weights(kinds.pop(), dict(zip(columns, weights.tolist(), strict=True)))


def widest_margin(planes: Floats, losses: Floats) -> Floats:
    """The SVM over the guesses so far, through its dual, which has one variable for each."""
    gram = planes @ planes.T
    scale = gram.max() or 1.0  # the solver's steps suit numbers near 1
    dual = minimize(
        lambda a: (a @ gram @ a / (2 * scale) - a @ losses, gram @ a / scale - losses),
        np.zeros(len(losses)),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(losses),
        constraints={"type": "ineq", "fun": lambda a: SLACK_COST * scale - a.sum(), "jac": lambda a: -np.ones_like(a)},
        options={"ftol": 1e-9, "maxiter": 300},
    )
    return dual.x @ planes / scale
