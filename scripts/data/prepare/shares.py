"""Which pieces a model may learn from. A piece's name decides, so that it never changes sides."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any


def number_of(name: str) -> int:
    return int(hashlib.sha1(name.encode()).hexdigest(), 16)


def trains(name: str, *, checked: bool = False) -> bool:
    """A fifth of each set is held back. Of a set that is `checked`, a second fifth is kept for measuring."""
    return number_of(name) % 5 > checked


def letters(title: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", title).lower())


def title_id(title: str) -> str:
    """One name for the ways in which a title is listed: without an article, or anything in brackets."""
    title = re.sub(r"\(.*?\)", "", title).replace("&", "and").strip()
    return letters(re.sub(r"^(the|an?) |, (the|an?)$| the$", "", title, flags=re.IGNORECASE))


def distinct(pieces: Iterable[dict[str, Any]], shape: Callable[[dict], Hashable]) -> Iterator[dict[str, Any]]:
    """The training share, without any piece that has the name or the shape of an earlier one in any share."""
    seen: set[Hashable] = set()
    for piece in pieces:
        if seen.isdisjoint(marks := {piece["id"], shape(piece)}):
            seen |= marks
            if trains(piece["id"]):
                yield piece
