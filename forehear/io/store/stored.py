"""The container of everything that forehear stores: safetensors arrays with a kind, a version and a checksum."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.store.drafts import replacing

Arrays = dict[str, NDArray[Any]]


class Stored(NamedTuple):
    """A file's content: named arrays, and facts that JSON can hold."""

    arrays: Arrays
    facts: dict[str, Any]


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` holds either what it held before or all of `content`."""
    with replacing(path) as file:
        file.write(content)


def kind_of(path: Path) -> str | None:
    """What a file says that it is, such as "style"; None if forehear did not store it."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return (file.metadata() or {}).get("forehear")
    except safetensors.SafetensorError:
        return None


def save(
    path: Path, kind: str, arrays: Mapping[str, NDArray[Any]], facts: Mapping[str, Any] | None = None, version: int = 1
) -> None:
    """The header is put together here, as the library would copy every array while it holds the GIL."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(facts or {}, allow_nan=False)
    about = {"forehear": kind, "version": str(version), "facts": text, "checksum": _checksum(packed, text)}
    header: dict[str, Any] = {"__metadata__": about}
    ordered, end = sorted(packed.items(), key=lambda item: -item[1].itemsize), 0  # so that each is aligned
    for name, array in ordered:
        dtype = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": (end, end := end + array.nbytes)}
    opening = json.dumps(header, separators=(",", ":")).encode()
    opening += b" " * (-len(opening) % 8)
    with replacing(path) as file:
        file.write(len(opening).to_bytes(8, "little") + opening)
        for _, array in ordered:
            file.write(_bytes(array))


def _bytes(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def load(path: Path, kind: str, version: int = 1) -> Stored:
    """Read a file of this kind, written in `version` or an earlier one."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{path}: no such {kind} file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("forehear") != kind:
                raise InputError(f"{path}: not a forehear {kind} file")
            if header.get("version") not in [str(known + 1) for known in range(version)]:
                raise InputError(f"{path}: {kind} format {header.get('version')} is newer than this forehear; upgrade")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not iterable
    except safetensors.SafetensorError:
        raise InputError(f"{path}: not a forehear {kind} file, or cut short") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    if header.get("checksum") != _checksum(arrays, header.get("facts", "")):
        raise InputError(f"{path}: this {kind} file is damaged (its checksum is wrong)")
    return Stored(arrays, json.loads(header["facts"]))


def _checksum(arrays: Arrays, facts: str) -> str:
    total = zlib.crc32(facts.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(_bytes(array), zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total))
    return f"{total:08x}"
