"""The scripts that draw a stream, for the monitor and the report alike."""

import re
from importlib import resources

_SCRIPTS = ("track.js", "timeline.js", "gestures.js")  # each after those that it imports


def files() -> dict[str, bytes]:
    """By name, for a page that loads them one by one."""
    return {name: (resources.files(__name__) / name).read_bytes() for name in _SCRIPTS}


def joined(*more: str) -> str:
    """The scripts and `more` as one module, for a page that loads nothing. They then share all their names."""
    scripts = [(resources.files(__name__) / name).read_text("utf-8") for name in _SCRIPTS]
    return re.sub(r"(?m)^import .*\n", "", "\n".join([*scripts, *more]))
