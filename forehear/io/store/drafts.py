"""Writing a file so that it is replaced whole or not at all, and so that a kill leaves nothing behind."""

import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from forehear.errors import InputError


def is_device(path: Path) -> bool:
    """Whether writing there keeps nothing and replaces nothing, as with /dev/null, NUL or a pipe."""
    # Windows turns NUL, CON and the like into \\.\NUL, of which `stat` and `exists` say different things by version.
    whole = os.path.abspath(path)  # noqa: PTH100 - Path.absolute does not ask the system
    if sys.platform == "win32" and whole.startswith("\\\\.\\") and ":" not in whole:
        return True
    with suppress(OSError):
        return stat.S_ISCHR(mode := path.stat().st_mode) or stat.S_ISFIFO(mode)
    return False


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path` if the block ends well. A pipe or a device is simply written to."""
    try:
        if is_device(path):
            with path.open("wb") as file:
                yield file
            return
        target = _real(path)
        with _nameless(target.parent) as file:
            yield file
            file.flush()
            try:
                _name(file, target).replace(target)
            finally:
                discard_draft(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None


def discard_draft(path: Path) -> None:
    """Remove what a kill left, in the moment when the draft of `path` had a name of its own."""
    with suppress(OSError):
        _draft(_real(path)).unlink()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, this does not raise at a loop of links


def _draft(target: Path) -> Path:
    """Always the same, so that the next write finds it. The target's whole name might leave no room."""
    return target.parent / f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}.part"


def _nameless(folder: Path) -> BinaryIO:
    """A file that the system removes when the process ends, however that happens."""
    if sys.platform == "linux":
        with suppress(OSError):  # not every file system can; `tempfile` would forbid linking it
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    return cast(BinaryIO, tempfile.TemporaryFile(dir=folder))


def _name(file: BinaryIO, target: Path) -> Path:
    """Put a finished draft beside its target, safely on the disk."""
    discard_draft(target)
    if not _linked(file, draft := _draft(target)):
        with draft.open("xb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
            copy.flush()
            os.fsync(copy.fileno())
    with suppress(OSError):  # there is no target yet, or its file system has no permissions
        shutil.copymode(target, draft)
    return draft


def _linked(file: BinaryIO, draft: Path) -> bool:
    if sys.platform == "linux":
        os.fsync(file.fileno())
        with suppress(OSError):
            # Python follows the link only if it is given a folder's descriptor, which an absolute path then ignores.
            os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
            return True
    return False
