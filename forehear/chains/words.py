"""From the words that were found in a script to `word` and `line` messages."""

from pathlib import Path

from forehear.config.settings import Settings
from forehear.engine.structure.verdicts import Verdicts
from forehear.engine.structure.words import Words
from forehear.errors import InputError
from forehear.io.formats.script import read_script
from forehear.piece import Medium
from forehear.script import Script
from forehear.stage import Stage
from forehear.symbols import Mode


def script_for(settings: Settings, medium: Medium, mode: Mode) -> Script | None:
    """The script that such a stream follows. Only speech from sound follows one."""
    path = settings.speech.script
    return read_script(path) if path and (medium, mode) == ("audio", "speech") else None


def stages(script: Script | None) -> list[Stage]:
    """The stages that come after all others."""
    return [Words(), Verdicts(script)] if script else []


def unfollowed(script: Path) -> InputError:
    """The error for a script that no stream can follow."""
    return InputError(f"{script}: a script goes with sound that is heard in the mode speech")
