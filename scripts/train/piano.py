"""The spectra and envelopes that the unsupervised piano model starts from. They need no data but the instruments."""

import numpy as np

from forehear.adapters.audio.spectra import HOP, KEYS, LOWEST, RATE
from forehear.io.store import stored
from forehear.offline.transcription import piano
from scripts.data.rendering import instruments, scenes
from scripts.train.job import Job


def rank_one(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Under the Kullback-Leibler divergence, the best factors are the two marginal sums."""
    spectrum, envelope = magnitudes[:25].sum(0), magnitudes.sum(1)
    return spectrum / np.linalg.norm(spectrum), envelope / envelope.max()


def train(job: Job) -> None:
    orchestra, rng = instruments.orchestra(job.work / "instruments", job.fonts, job.effort), np.random.default_rng(0)
    players = orchestra["piano"] * job.count(3, 1) + orchestra["model"][:3]
    spectra, envelopes = np.zeros((KEYS, piano.BINS), np.float32), np.zeros((KEYS, piano.LONGEST), np.float32)
    for key in range(KEYS):
        for player in players:
            note = np.array([[0, 3, LOWEST + key, rng.uniform(45, 95)]])
            dry = scenes.sound(rng, player, note, piano.LONGEST * HOP + RATE // 4, 0.0)
            spectrum, envelope = rank_one(piano.spectrogram(scenes.room(rng, dry, wet=(-18, 0)))[: piano.LONGEST])
            spectra[key] += spectrum
            envelopes[key] += envelope
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
    envelopes /= envelopes.max(axis=1, keepdims=True)
    stored.save(job.weights("piano"), "piano", {"spectra": spectra, "envelopes": envelopes})
