"""A style: all that a predictor knows before it starts to listen."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from forehear.config.preset import Preset
from forehear.engine.mixer.system import MixedSystem, Mixer
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.jit import Floats

if TYPE_CHECKING:
    from forehear.engine.idyom.system import Trained


class System(Protocol):
    """One stream's memories, and the way that they predict."""

    def begin_piece(self) -> None:
        """Clear the short-term memory; no context reaches back past this point."""

    def expect(self, rows: Rows, n: int) -> Floats:
        """Log probabilities [STM, LTM or BOTH, symbol] for row `n`, good until the next call."""

    def hear(self, rows: Rows, n: int, lasting: bool) -> None:
        """Learn row `n`; in the long-term memory only if `lasting`."""

    def adopt(self, learned: Any) -> None:
        """Go on with what another style learned, keeping what was learned live. The two must share memories."""


@dataclass(frozen=True)
class Style:
    """`learned` is a mixer or, for a preset without one, the training events themselves."""

    preset: Preset
    alphabets: Alphabets
    profile: Floats  # see keys.py
    learned: Mixer | Floats
    usual_surprise: float  # the mean, for pieces that it had not heard
    rhythm: "Style | None" = None  # behind `timing_surprise`
    own_key: bool = False  # whether it keeps to its own estimate of the key, as those of the first release do

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What is needed to work out the context of each event in this style."""
        return Vocabulary.of(self.preset.mode, self.alphabets, self.profile, not (self.own_key and self.preset.mixer))

    def system(self, budget: int) -> System:
        """Fresh memories for one stream, which keep up to twice `budget` events learned live."""
        if isinstance(self.learned, Mixer):
            return MixedSystem(self.learned, budget)
        from forehear.engine.idyom.system import WeightedSystem

        return WeightedSystem(self.preset, self._trained, budget)

    def shares_memories_with(self, other: "Style") -> bool:
        """Whether a stream can change from one to the other, keeping what it has learned live."""
        if not isinstance(self.learned, Mixer) or not isinstance(other.learned, Mixer):
            return self is other
        mine, theirs = self.learned.plan.tables, other.learned.plan.tables
        same = self.preset == other.preset and mine.parts.tobytes() == theirs.parts.tobytes()
        return same and (self.rhythm is None) == (other.rhythm is None)

    @cached_property
    def _trained(self) -> "list[Trained]":
        from forehear.engine.idyom import kernels
        from forehear.engine.idyom.combine import LTM
        from forehear.engine.idyom.targets import targets_of
        from forehear.engine.ppm import automaton

        assert not isinstance(self.learned, Mixer)
        rows, trained = Rows.of(self.vocabulary, self.learned), []
        for target in targets_of(self.preset):
            design = kernels.Design.of(self.preset, target, self.alphabets)
            memories = kernels.empty_memories(design, self.preset, 0, len(self.learned))
            kernels.hear(design, memories, LTM, True, rows, 0, len(self.learned))
            automaton.end(memories.pools[LTM])
            trained.append((design, memories))
        return trained
