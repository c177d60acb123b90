"""All that the mixer is told about each candidate for the next event."""

from typing import NamedTuple

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.mixer import lag_memory, ngrams, piece_memory
from forehear.engine.mixer.piece_memory import PieceMemory
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.engine.viewpoints.keys import KEYS
from forehear.engine.viewpoints.tables import Tables, spread, value_of
from forehear.errors import InputError
from forehear.jit import Floats, Ints, Records, f32, flag, i64, inner_kernel, lean_kernel
from forehear.nn.fastmath import exp2, log2

KEY_FEATURES = 2
SHORT_FEATURES = lag_memory.FEATURES + KEY_FEATURES + piece_memory.FEATURES  # then come the long-term ones
MOST_ROWS = 1 << 16
CONFIDENCES = 8


class Plan(NamedTuple):
    """What a preset asks for. The links of `tables` are its viewpoints, its cues of the candidate, then its other cues.

    The network has a row for each feature, then for each value of each cue. The rows of the context, which are those
    from `first_context` on, come twice: to add to the hidden layer, and to weigh it.
    """

    tables: Tables
    bounds: Ints  # [viewpoint]
    offsets: Ints  # [link]: its first row; a viewpoint's rows are for how many orders it knew
    candidate_cues: int
    first_context: int
    context_rows: int
    symbols: Ints  # [candidate]
    key_odds: Floats  # [opening, key, candidate]
    space: lag_memory.Space

    @classmethod
    def of(cls, preset: Preset, alphabets: Alphabets, vocabulary: Vocabulary) -> "Plan":
        """For a preset with a `[mixer]` table. Raises `InputError` if its viewpoints or cues are too large."""
        assert preset.mixer
        kind, bounds, count = preset.mode, np.array(preset.mixer.orders, np.int64), len(preset.viewpoints)
        tables = Tables.of(kind, (*preset.viewpoints, *preset.mixer.cues), alphabets, {"symbol"})
        links, cues = tables.links, tables.links[count:]
        for name, size in zip(preset.viewpoints, links["open_size"], strict=False):
            if not 1 < size < ngrams.PRUNED:
                raise InputError(f"{name}: a viewpoint of the mixer must read the symbol, and have fewer values")
        cues[:] = cues[np.argsort(cues["open_size"] == 1, kind="stable")]
        candidate_cues = int((cues["open_size"] > 1).sum())
        sizes = np.concatenate([cues["size"], np.full(count, CONFIDENCES)])
        starts = SHORT_FEATURES + ngrams.FEATURES * count + np.cumsum([0, *sizes])
        first_context, end = int(starts[candidate_cues]), int(starts[-1])
        if end > MOST_ROWS:
            raise InputError(f"mixer.cues: more than {MOST_ROWS:,} values in all; link fewer viewpoints")
        odds = np.ascontiguousarray(np.exp(vocabulary.likelihood[:, :, alphabets.symbols]))
        offsets, space = np.roll(starts[:-1], count), lag_memory.Space.of(kind)
        return cls(
            tables, bounds, offsets, candidate_cues, first_context, end - first_context, alphabets.symbols, odds, space
        )

    @property
    def features(self) -> int:
        """How many numbers the memories give for each candidate."""
        return SHORT_FEATURES + ngrams.FEATURES * len(self.bounds)

    @property
    def rows(self) -> int:
        """How many rows of weights the network has."""
        return self.first_context + 2 * self.context_rows


class Features(NamedTuple):
    """The network's inputs for one event."""

    features: Floats  # [feature, candidate]
    cues: Ints  # [cue, candidate]: a row of the network
    context: Ints  # rows that hold for every candidate

    @classmethod
    def empty(cls, plan: Plan, candidates: int) -> "Features":
        """Zeros, for so many candidates."""
        cues, context = plan.candidate_cues, len(plan.tables.links) - plan.candidate_cues
        features = np.zeros((plan.features, candidates), f32)
        return cls(features, np.zeros((cues, candidates), np.uint32), np.zeros(context, np.uint32))


class FeatureBuffers(NamedTuple):
    """Working space for `gather`, for the long-term and the short-term memory."""

    long: ngrams.NgramBuffers
    short: lag_memory.LagBuffers

    @classmethod
    def of(cls, plan: Plan) -> "FeatureBuffers":
        """Sized for the plan's symbols."""
        return cls(ngrams.NgramBuffers.of(len(plan.symbols)), lag_memory.LagBuffers.of(plan.space.families.shape[1]))


@inner_kernel
def _weigh_keys(plan: Plan, row: Records, reach: int, out: Floats) -> None:
    """Each candidate's log probability, averaged over the keys by how likely they are."""
    best, total, odds = row.key_logs[reach, 0], f32(0), plan.key_odds[i64(row.index == 0)]
    for key in range(KEYS):
        best = max(best, row.key_logs[reach, key])
    for c in range(len(out)):
        out[c] = 0
    for key in range(KEYS):
        weight = exp2(max(row.key_logs[reach, key] - best, f32(-30)))
        total += weight
        for c in range(len(out)):
            out[c] += weight * odds[key, c]
    for c in range(len(out)):
        out[c] = f32(1) + f32(0.2) * log2(out[c] / total)


@lean_kernel
def gather(
    plan: Plan,
    attention: Floats,
    generations: ngrams.Generations,
    lags: Records,
    piece: PieceMemory,
    rows: Rows,
    n: int,
    work: FeatureBuffers,
    out: Features,
) -> None:
    """Fill `out` with the features for the event of row `n`, whose own symbol is not read."""
    tables, viewpoints = plan.tables, len(plan.bounds)
    reach = lag_memory.attend(plan.space, attention, lags, rows, n, work.short)
    lag_memory.weigh(plan.space, lags, reach, plan.symbols, work.short, out.features)
    for span in range(KEY_FEATURES):
        _weigh_keys(plan, rows.named[n], span, out.features[lag_memory.FEATURES + span])
    longest_run = f32(0)
    for lag in range(1, reach + 1):
        longest_run = max(longest_run, lags[lag].run)
    of_piece = out.features[lag_memory.FEATURES + KEY_FEATURES :]
    piece_memory.weigh(plan.space, piece, rows.named[n], longest_run, plan.symbols, of_piece)
    for link in range(len(tables.links)):
        if link < viewpoints:
            features = out.features[SHORT_FEATURES + ngrams.FEATURES * link :]
            known = ngrams.weigh(
                generations, tables, link, plan.bounds[link], rows, n, plan.symbols, work.long, features
            )
            out.context[link] = plan.offsets[link] + min(known, CONFIDENCES - 1)
            continue
        row = plan.offsets[link] + value_of(tables, link, rows, n, i64(0), flag(True))[0]
        if link < viewpoints + plan.candidate_cues:
            spread(tables, link, rows, n, i64(0), plan.symbols, row, out.cues[link - viewpoints])
        else:
            out.context[link - plan.candidate_cues] = row
