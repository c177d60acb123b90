"""Weighing surprise against the phrasing networks, which also calibrates their strengths."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from forehear import Predictor
from forehear.engine.scored import Scored
from forehear.engine.structure.phrasing import Phrasing
from forehear.nn.network import Model
from forehear.signals import Chord, Note
from forehear.symbols import NAMES, chord_parts
from scripts.data import phrasing as data

PASSAGES, LENGTH = 900, 64


def evidence(job, mode, model):
    """For pieces that the network has not learned: what `Phrasing.evidence` gives, then the boundary and accent."""
    rng, phrasing, rows = np.random.default_rng(0), Phrasing(mode, model), []
    vary = data.vary_melody if mode == "melody" else data.vary_chords
    for name, share in data.SHARES[mode].items():
        pieces = data.read(job.data / "train", mode, name)[1]
        for n in range(job.count(round(share * PASSAGES))):
            passage = data.perform(vary(data.excerpt(pieces[n % len(pieces)], LENGTH, rng), name, rng), rng)
            predictor, heard = Predictor.load(mode), []
            for seq, (symbol, t) in enumerate(zip(passage.symbols.tolist(), passage.onsets.tolist(), strict=True)):
                event = Note(t, t, symbol) if mode == "melody" else Chord(t, t, *chord_parts(symbol))
                heard.append(Scored(seq, event, predictor.step(NAMES[mode][symbol], t)))
            phrasing.reset()
            for seq, end in enumerate(passage.ends[:-1].tolist()):
                after = heard[seq + 1] if passage.onsets[seq + 1] - end < data.SILENCE else None
                boundary = passage.starts[seq + 1] if after else data.UNKNOWN
                rows.append((*phrasing.evidence(heard[seq], end, after), boundary, passage.accents[seq]))
    return np.array(rows)


def blend(title, inputs, truth):
    inputs, truth = inputs[truth >= 0], truth[truth >= 0]
    fits = [LogisticRegression(C=100).fit(part, truth) for part in (inputs[:, :1], inputs)]
    plain, full = (log_loss(truth, fit.predict_proba(inputs[:, : fit.n_features_in_])) / np.log(2) for fit in fits)
    weights = np.append(fits[1].coef_, fits[1].intercept_)
    print(f"{title}: {plain:.4f} bits without surprise, {full:.4f} with; weights {weights.round(2)}")
    return weights


def blends(job, mode, graph):
    arrays, facts = graph.exported()
    rows = evidence(job, mode, Model(arrays | {"blend": np.zeros((2, 4))}, facts))
    kinds = enumerate(("boundary", "accent"))
    return np.array([blend(f"{mode} {what}", rows[:, [n, 2, 3]], rows[:, 4 + n]) for n, what in kinds])
