"""Live surprise, accents and phrases for music and speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forehear.config.settings import Settings
    from forehear.engine.ppm.decay import DecayPPM
    from forehear.engine.ppm.model import PPM
    from forehear.errors import InputError
    from forehear.listener import Listener
    from forehear.offline.analysis.frames import to_frame
    from forehear.offline.analysis.result import Result, hear
    from forehear.offline.analyze import analyze
    from forehear.offline.digest.learning import learn_digest
    from forehear.offline.digest.passages import digest
    from forehear.offline.digest.values import Weights
    from forehear.offline.report.writing import report
    from forehear.predictor import Predictor

__all__ = [
    "PPM",
    "DecayPPM",
    "InputError",
    "Listener",
    "Predictor",
    "Result",
    "Settings",
    "Weights",
    "analyze",
    "digest",
    "hear",
    "learn_digest",
    "report",
    "to_frame",
]

# Imported on first use: numba takes half a second, which `forehear --help` should not pay.
_HOMES = {
    "PPM": "engine.ppm.model",
    "DecayPPM": "engine.ppm.decay",
    "InputError": "errors",
    "Listener": "listener",
    "Predictor": "predictor",
    "Result": "offline.analysis.result",
    "Settings": "config.settings",
    "Weights": "offline.digest.values",
    "analyze": "offline.analyze",
    "digest": "offline.digest.passages",
    "hear": "offline.analysis.result",
    "learn_digest": "offline.digest.learning",
    "report": "offline.report.writing",
    "to_frame": "offline.analysis.frames",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'forehear' has no attribute {name!r}")
    return getattr(import_module(f"forehear.{_HOMES[name]}"), name)
