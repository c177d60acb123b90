"""Choosing where work on many files or folds is done."""

from contextlib import AbstractContextManager, nullcontext

from forehear.errors import InputError
from forehear.offline.parallel.pool import LOCAL, Executor


def executor_at(address: str | None) -> AbstractContextManager[Executor]:
    """The Dask cluster whose scheduler has this address, or with None the cores of this machine."""
    if address is None:
        return nullcontext(LOCAL)
    try:
        from forehear.offline.parallel.cluster import connect
    except ModuleNotFoundError as error:
        raise InputError(f"--cluster needs Dask ({error.name} is missing): pip install 'forehear[cluster]'") from None
    return connect(address)
