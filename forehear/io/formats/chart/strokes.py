"""A stroke may be a beat, as in `| C / G / |`, or lead to a bass, as in `C / E`. The rest of the chart tells which."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from forehear.errors import InputError
from forehear.io.formats.chart.signs import Sign, is_barred
from forehear.io.formats.notation import Notation, families, parts
from forehear.symbols import chord_parts

_STROKE = ("hold", "/")
_BEATS = ("chord", "hold", "again", "bass")


def _cells(signs: list[Sign]) -> Iterator[list[Sign]]:
    """Runs of what takes time in a bar, and the runs of other signs between them."""
    return (list(run) for _, run in groupby(signs, key=lambda sign: sign.kind in _BEATS))


def _is_stroke(cell: list[Sign], place: int) -> bool:
    return 0 <= place < len(cell) and cell[place][:2] == _STROKE


class Strokes:
    """Learns from all the `lines` of a chart what its strokes mean, and then settles each line's."""

    def __init__(self, lines: Iterable[list[Sign]], notation: Notation) -> None:
        self.notation = notation
        self.sizes: set[int] = set()  # of the bars in which a stroke can only be a beat
        self.inversions = True  # whether every doubtful stroke leads to its chord's major third
        for cell in (cell for signs in lines if any(sign.text == "/" for sign in signs) for cell in _cells(signs)):
            doubtful = self._doubtful(cell)
            self.inversions &= all(self._is_inversion(cell, place) for place in doubtful)
            if not doubtful and any(sign[:2] == _STROKE for sign in cell):
                self.sizes.add(len(cell))

    def resolved(self, signs: list[Sign], length: float | None) -> list[Sign]:
        """The line with each slash chord as one sign, and each beat as one. `length` is the bar's, in quarter notes."""
        if not any(sign.text[0] == "/" for sign in signs):
            return signs
        full = {length or 4, 2 * (length or 4)} if is_barred(signs) else set()
        return [sign for cell in _cells(signs) for sign in self._spaced(self._unspaced(cell, full), full)]

    def _unspaced(self, cell: list[Sign], full: set[float]) -> list[Sign]:
        """`Am/F/` is four beats, or a slash chord and a beat, whichever fills the bar."""
        split: list[Sign] = []
        word, readable = "", True
        for place, sign in enumerate(cell):
            if sign.kind == "bass" and (_is_stroke(cell, place - 1) or _is_stroke(cell, place + 1)):
                raise InputError(f"{sign.text!r} may be a bass or a beat; join it to its chord, or put a space in it")
            names = sign.text.split("/")
            trailed = _is_stroke(cell, place + 1) and not cell[place + 1].gap and not _is_stroke(cell, place + 2)
            if trailed and names[1:] and all(self.notation.family in families(name) for name in names):
                word, readable = sign.text, readable and self.notation.family in families(sign.text)
                split += [part for name in names for part in (Sign("chord", name), Sign(*_STROKE))][:-1]
            else:
                split.append(sign)
        if not word or (readable and len(cell) in full and len(split) not in full):
            return cell
        if not readable or (len(split) in full and len(cell) not in full):
            return split
        beats = word.replace("/", " / ")
        raise InputError(f"'{word}/' may be a slash chord or two chords; write '{word} /' or '{beats} /'")

    def _spaced(self, cell: list[Sign], full: set[float]) -> list[Sign]:
        """`C / E` is two chords where its beats fill the bar, and a slash chord where no stroke is a beat."""
        doubtful = self._doubtful(cell)
        fills = len(cell) in full or bool(doubtful and full and len(cell) in self.sizes)
        if full and not fills and len(cell) - 2 in full:  # as in `| C / E / / / |`
            doubtful += [place for place in self._pairs(cell) if self._is_inversion(cell, place)]
        if not doubtful:
            return cell
        if self.inversions and not self.sizes and not fills:
            joined = {place - 1: f"{cell[place - 1].text}/{cell[place + 1].text}" for place in doubtful}
            kept = (place for place in range(len(cell)) if place - 1 not in joined and place - 2 not in joined)
            return [cell[place]._replace(text=joined.get(place, cell[place].text)) for place in kept]
        inversion = any(self._is_inversion(cell, place) for place in doubtful)
        if (self.sizes or not inversion) if fills else (self.sizes and not full and not inversion):
            return cell
        chord, bass = cell[doubtful[0] - 1].text, cell[doubtful[0] + 1].text
        raise InputError(
            f"'{chord} / {bass}' may be a slash chord or two chords; write '{chord}/{bass}', '{chord} {bass}' "
            f"or '{chord} . {bass}'"
        )

    def _pairs(self, cell: list[Sign]) -> Iterator[int]:
        """The strokes between a chord with no bass and a bare note."""
        family = self.notation.family
        for place in range(1, len(cell) - 1):
            if _is_stroke(cell, place) and family != "Roman numerals" and "/" not in cell[place - 1].text:
                chord, bass = parts(cell[place - 1].text, family), parts(cell[place + 1].text, family)
                if chord and bass and bass[0] == bass["root"]:
                    yield place

    def _doubtful(self, cell: list[Sign]) -> list[int]:
        return [place for place in self._pairs(cell) if not _is_stroke(cell, place - 2) | _is_stroke(cell, place + 2)]

    def _is_inversion(self, cell: list[Sign], place: int) -> bool:
        with suppress(InputError):
            (root, kind), (bass, _) = (
                chord_parts(self.notation.symbol(cell[place + step].text, (0, False))) for step in (-1, 1)
            )
            return kind in ("maj", "7") and (bass - root) % 12 == 4
        return False
