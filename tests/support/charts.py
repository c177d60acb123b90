"""Reading a chart from text, for the tests of charts."""

from forehear.io.files import read
from forehear.io.formats import chart
from forehear.symbols import NAMES

SHORT = {":maj6": "6", ":maj": "", ":min7": "m7", ":min": "m", ":halfdim": "m7b5", ":": ""}


def spelt(piece):
    """A piece's chords as on a lead sheet, with flats for sharps."""
    text = " ".join(NAMES["chords"][symbol] for symbol in piece.symbols)
    for long, short in SHORT.items():
        text = text.replace(long, short)
    return text


def piece_of(text):
    (piece,) = chart.read("tune", text)
    return piece


def saved(folder, text, suffix=".txt"):
    path = folder / f"tune{suffix}"
    path.write_bytes(text.encode())
    return [source.piece for source in read(path)]
