"""No name, id or label in a file can send commands to the terminal."""

import json
import re
import sys

import numpy as np
import pytest
import soundfile

from forehear.io.formats.textgrid import Span, Tier, write_textgrid
from tests.conftest import RELEASED
from tests.support.command import invoke

NASTY = "a\x1b]0;x\x07\x9b2J\x08\x7f"
NAME = NASTY if sys.platform != "win32" else "a\x9b2J\x7f"


@pytest.mark.parametrize(
    "command",
    [
        *(f"analyze set.jsonl --format {form}" for form in ("table", "csv", "jsonl")),
        *(f"analyze NAME.wav --words words.TextGrid --format {form}" for form in ("table", "csv", "textgrid")),
        *(f"digest NAME.wav --words words.TextGrid --seconds 4 {flag}" for flag in ("", "--json")),
        *(f"evaluate set.jsonl --folds 2 --preset hedges {flag}" for flag in ("", "--json")),
        *(f"chunks set.jsonl {flag}" for flag in ("", "--json")),
        "train set.jsonl --preset hedges -o NAME.style",
        "calibrate NAME.wav -o NAME.speaker",
        "discover NAME.wav --clusters 2 --json",
    ],
)
def test_what_a_command_prints_holds_no_control_character(command, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    pieces = [{"id": f"{NASTY}{n}", "root": [0, 7, 0], "type": ["maj", "7", "maj"]} for n in range(2)]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, pieces)))
    samples, rate = soundfile.read(RELEASED / "input/probe.flac")
    with (tmp_path / f"{NAME}.wav").open("wb") as file:
        soundfile.write(file, np.tile(np.r_[samples, np.zeros(rate // 2)], 9), rate, format="WAV")
    words = Tier("words", [Span(n / 2, n / 2 + 0.5, f"{NASTY}{n}") for n in range(12)])
    (tmp_path / "words.TextGrid").write_bytes(write_textgrid([words], 6).encode())
    invoke(*command.replace("NAME", NAME).split())
    printed = capfd.readouterr().out.upper()
    assert "2J" in printed and not re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", printed)
