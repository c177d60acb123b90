"""The scripts and style that show and sound a stream, for the monitor and the report alike."""

import re
from importlib import resources

_SCRIPTS = ("track.js", "timeline.js", "gestures.js", "legend.js", "synth.js")  # each after those that it imports
_STYLE = "legend.css"


def files() -> dict[str, bytes]:
    """By name, for a page that loads them one by one."""
    return {name: _text(name).encode() for name in (*_SCRIPTS, _STYLE)}


def joined(*more: str) -> str:
    """The scripts and `more` as one module, for a page that loads nothing. They then share all their names."""
    return re.sub(r"(?m)^import .*\n", "", "\n".join([*map(_text, _SCRIPTS), *more]))


def style() -> str:
    """The style sheet, for such a page."""
    return _text(_STYLE)


def _text(name: str) -> str:
    return (resources.files(__name__) / name).read_text("utf-8")
