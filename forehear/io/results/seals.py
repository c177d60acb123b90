"""A checksum in a comment, which tells a text as forehear wrote it from one that somebody has corrected since."""

import re
import zlib

PLACE = "written by forehear 00000000"
_SEAL = re.compile(rb"written by forehear ([0-9a-f]{8})")


def sealed(text: str) -> str:
    """The text, with its checksum in the first `PLACE`."""
    return text.replace(PLACE, f"{PLACE[:-8]}{zlib.crc32(text.encode(errors='replace')):08x}", 1)


def is_intact(content: bytes) -> bool:
    """Whether a sealed text still has its checksum, and so has not been edited."""
    seal = _SEAL.search(content)
    return bool(seal and zlib.crc32(content.replace(seal[0], PLACE.encode(), 1)) == int(seal[1], 16))
