"""The one rule for where a result may go: over an earlier result of its own kind, and over nothing else."""

import mimetypes
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io import files, takes
from forehear.io.results.products import STORED, Product
from forehear.io.store.drafts import is_device

# Formats that Python's own table lacks.
_OTHERS = (".toml", ".textgrid", ".xlsx", ".ods", ".docx", ".odt", ".parquet", ".npy", ".npz", ".gz", ".mscz")


def protect(
    out: Path,
    product: Product,
    inputs: Iterable[Path | str | None] = (),
    settings: Settings | None = None,
    *,
    force: bool = False,
) -> None:
    """Refuse, before a long job, a place where its result could not be saved or would destroy something.

    `force` allows any file to be replaced but the `inputs`, what lies in those that are folders and would be read,
    the files that the `settings` name, and a take's own.
    """
    if is_device(out):
        return
    _check_name(out, product)
    # Unlike Path's, the tests of os.path never raise.
    if not os.path.isdir(out.parent):  # noqa: PTH112
        raise InputError(f"{out}: cannot be written: there is no such folder")
    if os.path.isdir(out):  # noqa: PTH112
        raise InputError(f"{out}: is a folder; name a file in it")
    if takes.is_part(Path(os.path.realpath(out))):
        raise InputError(f"{out}: is part of a take; write the result somewhere else")
    if not os.path.exists(out):  # noqa: PTH110
        return
    own = is_earlier(out, product)
    # A command never reads the kind of model that it makes, so settings may name the one that is made again.
    named = takes.named_files(settings) if settings and not own else []
    if any(_holds(Path(path), out) for path in (*inputs, *named) if path):
        raise InputError(f"{out}: is one of the files to read; write the result somewhere else")
    if force:
        return
    if not os.access(out, os.W_OK):
        raise InputError(f"{out}: is read-only; choose another name, or give --force to replace it")
    if not own and (out.stat().st_size or not out.is_file()):
        raise InputError(
            f"{out}: exists, and is not {product.name} as this command left it, so it will not be replaced; "
            "choose another name, or give --force"
        )


def is_earlier(path: Path, product: Product) -> bool:
    """Whether a file is recognisably an earlier result of this kind."""
    with suppress(OSError, ValueError, RuntimeError):
        return path.is_file() and product.recognises(path)
    return False


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, through any links. False if either is missing."""
    with suppress(OSError):
        return one.samefile(other)
    return False


def _holds(given: Path, out: Path) -> bool:
    with suppress(InputError):  # a folder that cannot be read is reported by whoever reads it
        return any(same_file(path, out) for path in files.expand([given]))
    return False


def _check_name(out: Path, product: Product) -> None:
    suffix = out.suffix.lower()
    if suffix in product.suffixes:
        return
    if product.strict:
        *others, last = product.suffixes
        choices = " or ".join(filter(None, (", ".join(others), last)))
        raise InputError(f"{out}: the name of {product.name} must end in {choices}")
    if suffix not in ("", ".txt") and suffix in _claimed():
        raise InputError(f"{out}: {product.name} cannot go under a name that ends in {out.suffix}; choose another")


@cache
def _claimed() -> frozenset[str]:
    """Suffixes that promise a format, by Python's table and not the machine's."""
    known = mimetypes.MimeTypes().types_map[True]
    formats = (suffix for suffix, kind in known.items() if kind not in ("text/plain", "application/octet-stream"))
    return frozenset((*formats, *files.SUFFIXES, *STORED, *_OTHERS))
