"""Shipped statistics. Each has a card beside it: data, credit, terms, and the script that rebuilds it."""

from functools import cache
from pathlib import Path

from forehear.io.store import stored
from forehear.nn.network import Model

FOLDER = Path(__file__).parent


@cache
def weights(name: str) -> stored.Stored:
    """The shipped file `NAME.weights`, whose kind is `name`. Streams share it, so treat it as read-only."""
    return stored.load(FOLDER / f"{name}.weights", name)


@cache
def model(name: str) -> Model:
    """The shipped network `NAME.weights`, ready to run."""
    return Model(*stored.load(FOLDER / f"{name}.weights", name))
