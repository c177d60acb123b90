"""Numbering the beats in their bars."""

from forehear.adapters.beat.filter import DUPLE, TRIPLE

LOYALTY = 2.0  # another metre, or a break in the count, must be so many times likelier before it is taken up
KNOWN = 0.25  # the chance under which a beat's number is not given
LOST = 8  # unsure beats in a row, after which a count from a told downbeat has probably slipped
SURE = 0.4
FADING = 0.8  # of a beat's votes for being the downbeat, from one bar to the next


def later(chances: list[float], beats: int) -> list[float]:
    """The chances of the filter's beats, so many beats on."""
    duple, triple = -beats % DUPLE, DUPLE + -beats % TRIPLE
    return chances[duple:DUPLE] + chances[:duple] + chances[triple:] + chances[DUPLE:triple]


class Bars:
    """The filter knows bars of two, three and four. Any other stated bar is counted, from its most accented beat."""

    def __init__(self) -> None:
        self.stated: int | None = None
        self.forget()

    def forget(self) -> None:
        """Begin a new piece. A stated metre stays."""
        self._beats, self._number, self._in_two = DUPLE, 0, 0.4
        self._count, self._unsure, self._told = 0, 0, False
        self._from: float | None = None  # the time of the beat that `_count` is of
        self._votes: dict[int, float] = {}

    def downbeat(self, t: float) -> None:
        """Count from a bar line that a player says is at `t`."""
        self._count, self._unsure, self._told, self._from = 0, 0, True, t

    @property
    def counted(self) -> bool:
        """Whether the stated bar is one that the filter does not know."""
        return self.stated not in (None, 2, 3, 4)

    def accent(self, t: float, period: float, strength: float) -> None:
        """An onset of a bar that is `counted` votes for its beat, if it is on one."""
        if self._from is not None and abs((beats := (t - self._from) / period) - round(beats)) < 0.2:
            place = (self._count + round(beats)) % self._beats
            self._votes[place] = self._votes.get(place, 0.0) + strength

    def number(
        self, t: float, period: float, chances: list[float], in_two: float, confidence: float
    ) -> tuple[int, int] | tuple[None, int | None]:
        """The place of the beat at `t`, from 1, and the beats in its bar."""
        passed = 0 if self._from is None else round((t - self._from) / period)
        self._count, self._from = self._count + passed, t
        self._unsure = 0 if confidence >= SURE else self._unsure + 1
        self._told &= self._unsure < LOST
        self._in_two += 0.3 * (in_two - self._in_two)
        beats = self._beats = self.stated or self._metre(sum(chances[DUPLE:]))
        if self._told or self.counted:
            self._number = (self._count - (0 if self._told else self._voted())) % beats
            return self._number + 1, beats
        own = chances[DUPLE:] if beats == TRIPLE else chances[:DUPLE]
        own = [own[0] + own[2], own[1] + own[3]] if beats == 2 else own
        counted, likeliest = (self._number + passed) % beats, own.index(max(own))
        self._number = likeliest if own[likeliest] > LOYALTY * own[counted] else counted
        return (self._number + 1, beats) if own[self._number] >= KNOWN else (None, self.stated)

    def _metre(self, triple: float) -> int:
        if triple * (LOYALTY if self._beats == TRIPLE else 1 / LOYALTY) > 1 - triple:
            return TRIPLE
        return 2 if self._in_two > (0.42 if self._beats == 2 else 0.5) else DUPLE

    def _voted(self) -> int:
        """Where in the count the bar starts."""
        place = self._count % self._beats
        self._votes[place] = FADING * self._votes.get(place, 0.0)
        return max((each for each in self._votes if each < self._beats), key=self._votes.__getitem__)
