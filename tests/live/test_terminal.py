"""Names from users reach a terminal as text, and a file as UTF-8."""

import logging
import os
import subprocess
import sys

import pytest

from forehear.terminal import LogFormat
from tests.support.rig import C, G, write_midi

pytest_plugins = ["tests.support.rig"]

NAME = "a\x1b]0;b\x07\x9b2J\r\u202e"


@pytest.mark.parametrize(
    "words", [("analyze", f"{NAME}.txt"), ("doctor", NAME), ("replay", f"{NAME}.mid", "--speed", 50)], ids=str
)
def test_an_error_a_usage_message_and_the_live_log_show_a_name_as_text(words, forehear, tmp_path):
    write_midi(tmp_path / f"{NAME}.mid", [C, G])
    run = forehear(*words)
    run.wait()
    assert "]0;b" in run.err and (run.err + run.out).replace("\n", "").isprintable()


def test_whatever_a_command_prints_is_harmless_and_in_utf_8():
    code = f"from forehear.terminal import *; guard_output(); print({NAME!a}, 'Dvo\\u0159\\xe1k\\t\\udcff')"
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).stdout.decode()
    assert printed.splitlines() == ["a?]0;b??2J?? Dvořák\t?"]


def test_a_name_cannot_add_a_line_to_the_log_and_a_picture_keeps_its_lines():
    record = logging.makeLogRecord({"msg": "%s: is empty", "args": ("a\nforehear: b",), "picture": "█ \n █"})
    assert LogFormat().format(record) == "forehear: a forehear: b: is empty\n█ \n █"
