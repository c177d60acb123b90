"""The hint for a recording of music that is heard as speech only because no mode was given."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from forehear.adapters.audio.music_detector import FILE_SECONDS, MusicDetector
from forehear.config.settings import Settings
from forehear.piece import Source
from forehear.signals import Audio, Signal

log = logging.getLogger(__name__)


class ModeHint:
    """Read the signals of `source`, and keep `events` up to date. The hint is logged once they have been read."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.events = 0
        unasked = source.medium == "audio" and settings.mode is None
        self.source = replace(source, signals=self._watched(source)) if unasked else source

    def _watched(self, source: Source) -> Iterator[Signal]:
        detector = MusicDetector(FILE_SECONDS)
        for signal in source.signals:
            yield signal
            if isinstance(signal, Audio) and not detector.full:
                detector.hear(signal, self.events)
        if detector.hears_music:
            log.warning("%s: %s", source.name, detector.HINT)
