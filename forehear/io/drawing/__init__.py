"""The scripts that draw a stream, for the monitor and the report alike."""

from importlib import resources


def scripts() -> dict[str, bytes]:
    """The JavaScript files by name, in the order in which a page must load them."""
    return {name: (resources.files(__name__) / name).read_bytes() for name in ("track.js", "timeline.js")}
