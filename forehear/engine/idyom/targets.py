"""What a multiple-viewpoint system predicts: one attribute, or several merged (Hedges 2017, 5.5)."""

from typing import NamedTuple

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import ONSET_FIELDS
from forehear.engine.viewpoints.primitives import BASIC, PRIMITIVES, fields_of
from forehear.engine.viewpoints.tables import AXES, parse, tabulate, unlink
from forehear.errors import InputError
from forehear.jit import Bools, Floats, Ints
from forehear.modes import ALPHABETS, Kind

Target = tuple[str, ...]


def field_of(kind: Kind, attribute: str) -> str:
    """The field of the context that holds a basic attribute, such as "symbol" for "root"."""
    return fields_of(PRIMITIVES[kind][BASIC[kind][attribute]].value)[0]


def whole_symbol(kind: Kind) -> Target:
    """The attributes that together make up a symbol, such as a chord's root and type."""
    return tuple(attribute for attribute in BASIC[kind] if field_of(kind, attribute) == "symbol")


def targets_of(preset: Preset) -> list[Target]:
    """By default, the whole symbol."""
    kind = preset.mode
    targets = [tuple(unlink(text.lower())) for text in preset.ppm.predict] or [whole_symbol(kind)]
    named = [attribute for target in targets for attribute in target]
    for attribute in named:
        if attribute not in BASIC[kind]:
            raise InputError(f"ppm.predict: {kind} has no attribute {attribute!r}, only {', '.join(BASIC[kind])}")
        if attribute in preset.ppm.given or named.count(attribute) > 1:
            raise InputError(f"ppm.predict: {attribute} is predicted twice, or is also given")
    return targets


def can_predict(kind: Kind, viewpoint: str, target: Target) -> bool:
    """A viewpoint that is told when the event comes cannot predict that."""
    parts = parse(kind, viewpoint)
    told = any(field in ONSET_FIELDS for part in parts if not part.lag for field in part.fields)
    return set(target) <= {part.attribute for part in parts} and not (told and {"position", "ioi"} & set(target))


class Grid(NamedTuple):
    """Every event that might come, as a choice on each of the `AXES`, and the class of the target that each gives."""

    items: Ints  # [axis, place]: the field's value
    sizes: Ints  # [axis]
    classes: Ints  # [axis, field's value]: what it adds to the class
    shares: Floats  # [class]: 1 over the number of symbols that give it
    reachable: Bools  # [previous position + 1, bar + 1, position]

    @classmethod
    def of(cls, kind: Kind, target: Target, alphabets: Alphabets) -> "Grid":
        """For a target, over the values in `alphabets`. Raises `InputError` if the music lacks an attribute."""
        choices = [alphabets.symbols, *(np.arange(len(getattr(alphabets, f"{axis}s"))) for axis in AXES[1:])]
        width = max(int(choice.max(initial=0)) for choice in choices) + 1
        items, classes = np.zeros((2, len(AXES), width), np.int64)
        shares = np.ones(1)
        for axis, choice in enumerate(choices):
            items[axis, : len(choice)] = choice
            attributes = [attribute for attribute in target if field_of(kind, attribute) == AXES[axis]]
            if attributes and not len(choice):
                raise InputError(f"{attributes[0]} cannot be predicted: this music does not give it")
            if attributes:
                tables = [tabulate(kind, PRIMITIVES[kind][BASIC[kind][name]], alphabets) for name in attributes]
                values = np.array([table[choice + 1] for table in tables])
                _, numbers, counts = np.unique(values, axis=1, return_inverse=True, return_counts=True)
                classes[axis, choice] = numbers.ravel() * len(shares)
                shares = np.outer(1 / counts, shares).ravel()
        return cls(items, np.array([len(choice) for choice in choices]), classes, shares, _reachable(kind, alphabets))


def _reachable(kind: Kind, alphabets: Alphabets) -> Bools:
    """Where in the bar an event could fall. The place where it really falls is always allowed as well."""
    positions, bars = alphabets.positions, alphabets.bars
    reachable = np.zeros((len(positions) + 1, len(bars) + 1, len(positions)), bool)
    before, bar, position = np.ix_(positions, bars, positions)
    if not ALPHABETS[kind].timed:  # later in the bar, or on the next bar line (Hedges 2017, 4.4.1.1)
        reachable[0] = True
        reachable[1:, 1:] = (position == 0) | ((before < position) & (position < bar))
    else:  # after any inter-onset interval of the corpus, as in IDyOM
        for n, length in enumerate(np.maximum(bars, 1)):
            steps = alphabets.iois[alphabets.iois > 0] % length
            reachable[1:, n + 1] = np.isin((positions - positions[:, None]) % length, steps) & (positions < length)
    return reachable
