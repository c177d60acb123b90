"""Messages as a pandas data frame, and as a matplotlib plot. Both libraries come with the extra `frames`."""

from collections.abc import Iterable
from dataclasses import fields
from importlib import import_module
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from forehear.errors import InputError
from forehear.io.names import event_name
from forehear.io.results import tables
from forehear.messages import KINDS, Message

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

ALWAYS = ("stream", "seq", "t", "end", "symbol", "surprise", "entropy")
MOST_NAMED, MOST_MARKED = 60, 400  # events in a plot; more would be a smear


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"{name.partition('.')[0]} is missing: pip install 'forehear[frames]'") from None


def to_frame(messages: Iterable[Message], kind: str = "event") -> "DataFrame":
    """A row for each event with its labels, as in CSV, or for each message of another kind. Streams may be many."""
    pandas = _library("pandas")
    if kind not in KINDS:
        raise InputError(f"no message is of the kind {kind!r}; there are {', '.join(KINDS)}")
    if kind != "event":
        columns = [field.name for field in fields(KINDS[kind])]
        return pandas.DataFrame([message.to_dict() for message in messages if message.kind == kind], columns=columns)
    records = [
        row.values()
        for _, stream in groupby(messages, attrgetter("stream"))
        for row in tables.rows(list(stream))
        if isinstance(row, tables.Row)
    ]
    used = set(ALWAYS).union(*records)
    return pandas.DataFrame(records, columns=[column for column in tables.COLUMNS if column in used])


def plot(title: str, rows: list[tables.Row], start: float, end: float, ax: "Axes | None") -> "Axes":
    """One stream between two times."""
    if ax is None:
        ax = _library("matplotlib.pyplot").subplots(figsize=(11, 3.6), layout="constrained")[1]
    rows = [row for row in rows if row.end >= start and row.event.t <= end]
    times, bits = [row.event.t for row in rows], [row.event.surprise for row in rows]
    few = len(rows) <= MOST_MARKED
    ax.vlines(times, 0, bits, color="#3b74c4", linewidth=2 if few else 0.5, label="surprise")
    entropy = [row.event.entropy for row in rows]
    if few:
        ax.hlines(entropy, times, [row.end for row in rows], color="#12a385", label="entropy")
        accents = [row.event for row in rows if row.labels and row.labels.accent]
        ax.plot([e.t for e in accents], [e.surprise for e in accents], "v", color="#222", markersize=4, label="accent")
        ends = [row.end for row in rows if row.labels and row.labels.boundary]
        whole_height = ax.get_xaxis_transform()
        ax.vlines(ends, 0, 1, transform=whole_height, color="#999", linewidth=0.8, linestyles=":", label="phrase end")
    else:
        ax.plot(times, entropy, ".", color="#12a385", markersize=1.5, label="entropy")
    for row in rows if len(rows) <= MOST_NAMED else ():
        name, place = event_name(row.event), (row.event.t, row.event.surprise)
        ax.annotate(name, place, (0, 5), textcoords="offset points", rotation=90, ha="center", fontsize=8)
    ax.set(xlim=(start, max(end, start + 1)), ylim=(0, 1.3 * max([1, *bits])), xlabel="seconds", ylabel="bits")
    ax.set_title(title, loc="left", parse_math=False)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0)
    return ax
