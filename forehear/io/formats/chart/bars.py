"""Lines of signs as written bars."""

import re

from forehear.errors import InputError
from forehear.io.formats.chart.sections import require_length
from forehear.io.formats.chart.signs import COUNT, Sign, is_barred, times_of
from forehear.io.formats.form import AGAIN, DIRECTION, HOLD, Measure, bar_length, evenly, moved_key
from forehear.io.formats.notation import Notation, parts
from forehear.io.formats.numerals import StatedKey
from forehear.io.formats.written import transposed


class Bars:
    """`metred` says that a chord on a line with no bar lines lasts a bar of the chart's metre, and not of none."""

    def __init__(self, notation: Notation, metred: bool, repeats: bool) -> None:
        self.notation, self.metred, self.repeats = notation, metred, repeats
        self.bars: list[Measure] = []
        self.key: StatedKey | None = None
        self.bpm: float | None = None
        self.length: float | None = None
        self.transposition = 0
        self.bar = Measure()
        self.tokens: list[int] = []
        self.dashes = 0  # among the tokens
        self.copies = 0  # bars to take from just before this one
        self.turns = 2  # of the next repeat to close
        self.barred = self.split = False  # whether this line has bar lines, and whether a bracket makes one bar of it
        self.last_chord = ""
        self.line_start = self.uncounted = self.bracket = 0  # bars from which a count may repeat

    def line(self, signs: list[Sign], first: int | None = None) -> None:
        """A count with no chords before it on its line repeats from the bar `first`."""
        self.barred = is_barred(signs)
        self.line_start = self.uncounted = len(self.bars) if first is None else first
        edge = Sign("", "")
        for before, sign, after in zip([edge, *signs], signs, [*signs[1:], edge], strict=False):
            if sign.kind == "bar":
                self.bar_line(sign.text, empty=_ends_empty_bar(before, sign))
            elif count := sign.kind == "count" and COUNT.fullmatch(sign.text):
                if before.kind == "close" and not self.barred:
                    start = self.bracket
                elif self.tokens and after.kind == "bar":
                    start = len(self.bars)
                else:
                    start = self.line_start if before.kind == "count" else self.uncounted
                self.repeat(start, times_of(count))
            else:
                self.sign(sign)
                if not self.barred and not self.split:
                    self.close()
        self.split = False
        self.close()

    def ending(self, text: str) -> None:
        """Start a numbered ending such as `1.` or `1,2.` at the open bar."""
        turns = [int(digit) for digit in re.findall("[1-9]", text)]
        if not self.repeats:
            raise InputError("an ending needs a repeat sign (:|)")
        if len(turns) > 1 and turns not in (list(range(1, len(turns) + 1)), [1, turns[-1]] * ("-" in text)):
            raise InputError(f"cannot follow the ending {text!r}: only the first turns may share one, as in 1,2.")
        self.bar.ending, self.turns = turns[0], turns[-1] + 1 if len(turns) > 1 else 2

    def sign(self, sign: Sign) -> None:
        """Take any sign but a bar line or a count."""
        kind, text, _ = sign
        written = self.bar if self.tokens or self.copies or not self.bars else self.bars[-1]
        if kind == "chord":
            self.chord(text)
        elif kind == "hold":
            self.tokens += [HOLD] * self.barred
            self.dashes += text in "–—-"
        elif kind == "bass":
            if not (above := parts(self.last_chord, self.notation.family)):
                raise InputError(f"the bass {text[:40]!r} has no chord before it")
            self.chord(above["root"] + above["quality"] + text)
        elif kind == "again":
            if len(self.bars) + len(self.tokens) < len(text):
                raise InputError("% has nothing before it to repeat")
            if self.tokens or self.copies or not self.barred:
                self.tokens.append(AGAIN)
            else:
                self.copies = len(text)
        elif kind in ("open", "close"):
            self.bracket = len(self.bars) if kind == "open" else self.bracket
            self.split = kind == "open" and self.notation.family == "Nashville numbers"
        elif kind == "ending" and (self.repeats or self.barred):  # else the number of a verse
            self.ending(text)
        elif kind == "metre":
            self.length = bar_length(text.strip("()"))
        elif direction := kind == "direction" and DIRECTION.fullmatch(text):
            written.direct(direction)
        elif kind == "coda":
            written.coda_after = True
        elif kind == "segno":
            self.bar.segno = True

    def chord(self, text: str) -> None:
        """Add a chord, as it is written, to the open bar."""
        if text == "x":
            raise InputError("x may mean a repeat or no chord; write % or N.C.")
        self.tokens.append(transposed(self.notation.symbol(text, self.key), self.transposition))
        self.last_chord = text

    def bar_line(self, sign: str, empty: bool) -> None:
        """Close the open bar, and obey the line's repeat dots. `empty` makes a bar even of nothing."""
        self.close(even_if_empty=empty and bool(self.bars))
        if sign.startswith((":", "𝄇")):
            if not self.bars:
                raise InputError(":| has nothing before it to repeat")
            self.bars[-1].times, self.turns = self.turns, 2
            self.uncounted = len(self.bars)
        self.bar.opens |= sign.endswith((":", "𝄆"))
        self.bar.section |= sign.strip(":") in ("||", "‖", "𝄁") and bool(self.bars)

    def close(self, even_if_empty: bool = False) -> None:
        """Add the open bar to `bars`, with its chords sharing it evenly, and open the next."""
        chords = self.tokens[::2]
        if len(self.tokens) == 2 * self.dashes + 1 and HOLD not in chords and self.length not in (1.5, 3):
            self.tokens = chords  # the dash in `| C - G |` only parts the chords, unless the bar has three beats
        self.dashes = 0
        if self.copies and not self.tokens:
            slots = [bar.slots for bar in self.bars[-self.copies :]]
        elif self.tokens or even_if_empty:
            slots = [evenly([AGAIN] * bool(self.copies) + self.tokens)]
        else:
            return
        require_length(len(self.bars))
        key = moved_key(self.key, self.transposition)
        self.bar.slots, self.bar.bpm, self.bar.key = slots[0], self.bpm, key
        self.bar.length = self.length if self.barred or self.metred else None
        self.bars += [self.bar, *(Measure(more, self.length, self.bpm, key) for more in slots[1:])]
        self.bar, self.tokens, self.copies = Measure(), [], 0

    def repeat(self, first: int, times: int) -> None:
        """`x3` counts the repeat that it follows, or else the bars from `first`."""
        self.close()
        if times and self.line_start < len(self.bars) and self.bars[-1].times:
            self.bars[-1].times = times
        elif not times or first >= len(self.bars):
            raise InputError(f"x{times} must follow the bars that it repeats")
        else:
            require_length(first + (len(self.bars) - first) * times)
            self.bars += [Measure(bar.slots, bar.length, bar.bpm, bar.key) for bar in self.bars[first:] * (times - 1)]
        self.uncounted = len(self.bars)


def _ends_empty_bar(before: Sign, bar: Sign) -> bool:
    """Only a wide gap before a double bar line or a repeat sign is an empty bar."""
    if before.kind != "bar" or len(before.text) > 1 or before.text == "𝄇" or not bar.gap.isspace():
        return False
    return before.text == bar.text or (len(bar.gap) > 2 and not bar.text.endswith((":", "𝄆")))
