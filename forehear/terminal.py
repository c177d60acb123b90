"""Text for a terminal, which would obey the control characters in a file's, a port's or a stream's name."""

import io
import logging
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

_BETWEEN_BREAKS = re.compile(r"[^\t\r\n]+|\r(?!\n)")
_RESET = "\x1b[0m"  # which colorama, started by numba, writes at exit. No colour passes, so there is none to reset


def printable(text: str) -> str:
    """One line, with a question mark for each character that is no text."""
    return text if text.isprintable() else "".join(character if character.isprintable() else "?" for character in text)


def log_line(message: str) -> str:
    """A message as the one line that forehear prints on standard error."""
    return f"forehear: {printable(' '.join(message.splitlines()))}"


class LogFormat(logging.Formatter):
    """A message is one line, so no name in it can pass for another. Lines below it go in `extra={"picture": ...}`."""

    def format(self, record: logging.LogRecord) -> str:
        picture = getattr(record, "picture", None) or ""
        return "\n".join([log_line(record.getMessage()), *map(printable, picture.splitlines())])


class _Guarded:
    """A text stream that lets through no control character but tabs and the ends of lines."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if text == _RESET:
            return len(text)
        return self._stream.write(_BETWEEN_BREAKS.sub(lambda found: printable(found[0]), text))

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def guard_output() -> None:
    """Make all that is printed harmless, whoever prints it, and UTF-8 in a pipe or a file, whatever the locale."""
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
            setattr(sys, name, _Guarded(stream))
