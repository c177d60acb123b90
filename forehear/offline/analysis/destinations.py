"""Where the results of `analyze` go: standard output, one file, or a folder with a file for each stream."""

import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import count
from pathlib import Path
from typing import BinaryIO

from forehear.errors import InputError
from forehear.io.store.drafts import replacing


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    """Standard output for bytes. A failed write becomes an `InputError`."""
    try:
        # A file of our own, so that nothing unwritten is left for Python to complain of at exit.
        with open(sys.stdout.fileno(), "wb", closefd=False) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"standard output cannot be written: {error.strerror}") from None


class Folder:
    """`protect` raises `InputError` at a file that must not be replaced."""

    def __init__(self, path: Path, suffix: str, protect: Callable[[Path], None]) -> None:
        self._path, self._suffix, self._protect = path, suffix, protect
        self._taken: set[str] = set()
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path}: cannot be a folder for the results: {error.strerror}") from None

    def put(self, stream: str, content: BufferedIOBase) -> None:
        """Write one stream's result, under a safe name that no other stream of this run has."""
        stem = re.sub(r"[^\w .,()'+-]", "_", stream).lstrip(".")[:200]
        # Two streams may come to one name here, or to two that macOS and Windows take for one.
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        self._protect(path := self._path / (name + self._suffix))
        with replacing(path) as file:
            shutil.copyfileobj(content, file)
