"""The executor for a Dask cluster."""

import copy
import hashlib
import logging
import queue
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker

import forehear
from forehear.errors import InputError
from forehear.offline.parallel.pool import AHEAD, Executor, Item, Lost, Pool
from forehear.offline.progress import progress

log = logging.getLogger(__name__)

ANSWER_WITHIN = 5  # seconds
WORKERS_WITHIN = 120  # seconds that a cluster may be without workers
MOST_IN_FLIGHT = 1 << 30  # bytes of items, which the scheduler holds until they are done


@cache
def version() -> str:
    """A digest of the code and the shipped models. Unlike the release's number, it tells two commits apart."""
    digest, package = hashlib.sha256(), Path(forehear.__file__).parent
    for path in sorted(package.rglob("*"), key=Path.as_posix):
        if path.suffix in (".py", ".toml", ".style", ".weights"):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


@contextmanager
def overheard() -> Iterator[list[logging.LogRecord]]:
    """On a worker: the warnings of this thread's task, which are meant for the client."""
    handler, thread = BufferingHandler(sys.maxsize), threading.get_ident()
    handler.addFilter(lambda record: record.thread == thread)
    logger = logging.getLogger("forehear")
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)


def scratch() -> str:
    """On a worker: its own folder, which Dask clears up even after a crash."""
    return str(get_worker().local_directory)


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """An executor for the scheduler at `address`. Raises `InputError` if none answers within seconds."""
    with _quietly():
        try:
            if not address.strip():
                raise ValueError("it is empty")
            client = _client(address)
        except (OSError, MemoryError, queue.Empty):  # another server's greeting is taken for the length of a message
            raise InputError(f"--cluster {address}: no Dask scheduler answers there") from None
        except Exception as error:
            raise InputError(f"--cluster {address}: needs a Dask scheduler, as in tcp://HOST:8786: {error}") from None
        try:
            yield Cluster(client, address)
        finally:
            with suppress(OSError):
                client.close(timeout=ANSWER_WITHIN)


class _Client(Client):
    def __del__(self) -> None:
        """`connect` closes it. Dask's attempt to close one that never connected holds up the exit, with a traceback."""


def _client(address: str) -> Client:
    """Dask's own timeout leaves out the greeting, so it would wait for ever on a web server such as its dashboard."""
    answer: queue.Queue[Client | Exception] = queue.Queue()

    def ask() -> None:
        try:
            answer.put(_Client(address, timeout=ANSWER_WITHIN, set_as_default=False))
        except Exception as error:
            answer.put(error)

    threading.Thread(target=ask, daemon=True).start()
    if isinstance(client := answer.get(timeout=2 * ANSWER_WITHIN), Exception):
        raise client
    return client


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs tracebacks of what is reported here in a line, and warns of the inputs that travel in tasks."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logger.setLevel(level)


class Cluster(Executor):
    """Runs work on Dask's workers, once it has checked that they have this very version of forehear."""

    remote = True

    def __init__(self, client: Client, address: str) -> None:
        super().__init__()
        self.client, self.address, self.threads = client, address, 0
        self._seen = self._counted = time.monotonic()
        with self.reaching():
            try:
                found = {"the scheduler": client.run_on_scheduler(version)}
            except (ImportError, AttributeError) as error:
                found = {"the scheduler": error}
            self._check(found)
            self.count()
            if not self.threads:
                log.info("waiting for a worker to join %s", address)
            while not self.threads:
                time.sleep(0.2)
                self.count()
            self._check({f"worker {name}": has for name, has in client.run(version, on_error="return").items()})

    def _check(self, found: dict[str, Any]) -> None:
        for name, has in found.items():
            if has != version() and not isinstance(has, OSError):  # one that has just died is no matter
                raise InputError(_mismatch(name))

    def count(self) -> None:
        """Workers come and go. Dask would wait for ever for the first of them."""
        self.threads, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        if self.threads:
            self._seen = self._counted
        elif self._counted - self._seen > WORKERS_WITHIN:
            raise InputError(f"--cluster {self.address}: has had no workers for {WORKERS_WITHIN} s")

    def capacity(self) -> int:
        """How many tasks to keep in hand, for the workers that there are now."""
        if time.monotonic() - self._counted > 2:
            with self.reaching():
                self.count()
        return AHEAD * max(self.threads, 1)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turn the loss of the scheduler, within the block, into an `InputError`."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError(f"--cluster {self.address}: the scheduler has gone, or has dropped the work") from None

    def finished(self, task: Future) -> Future:
        """Wait for a task. Raises its error, or `Lost` if its workers kept dying."""
        while True:
            with self.reaching():
                try:
                    error = task.exception(timeout=2)
                    break
                except TimeoutError:
                    self.count()
        if error:
            raise Lost if isinstance(error, KilledWorker) else error
        return task

    def keep(self, function: Callable[[Item], Any], items: Iterable[Item], *, label: str | None = None) -> list[Any]:
        """Dask makes a result again if its worker dies."""
        pool = _Tasks(self, function)
        kept = [pool.submit(item) for item in items]
        with progress(label, len(kept)) as advance:
            for task in kept:
                try:
                    self.finished(task)
                except Lost:
                    raise InputError(
                        f"--cluster {self.address}: workers keep dying; they may need more memory"
                    ) from None
                advance(1)
        return kept

    def _pool(self, function: Callable[[Any], Any], threads: bool, items: int, apart: bool) -> Pool:
        return _Tasks(self, function)


class _Tasks:
    def __init__(self, cluster: Cluster, function: Callable[[Any], Any]) -> None:
        self._cluster, self._function = cluster, function
        self._shared: Future | None = None
        self._bytes: dict[Future, int] = {}

    def submit(self, item: Any) -> Future:
        submit = partial(self._cluster.client.submit, pure=False)
        with self._cluster.reaching():
            # A task and not scattered data, so that the scheduler can make it again when its worker dies.
            self._shared = self._shared or submit(_own, _Sealed(self._function))
            parts = item if type(item) is tuple else (item,)
            sealed = [part if isinstance(part, Future) else _Sealed(part) for part in parts]
            task: Future = submit(_run, version(), self._shared, type(item) is tuple, *sealed)
        self._bytes[task] = getattr(item, "nbytes", 0)
        return task

    def full(self, tasks: int) -> bool:
        return tasks >= self._cluster.capacity() or sum(self._bytes.values()) >= MOST_IN_FLIGHT

    def result(self, task: Future) -> Any:
        del self._bytes[task]
        self._cluster.finished(task)
        with self._cluster.reaching():
            return task.result()

    def close(self) -> None:
        """Dask drops a task that nothing refers to."""
        self._shared = None
        self._bytes.clear()


class _Sealed:
    """Dask looks through lists, tuples and text for the names of tasks, and leaves other objects alone."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _own(sealed: _Sealed) -> _Sealed:
    """A worker may keep a task's arguments long after its result, so what a function gathers goes on copies of them."""
    if isinstance(function := sealed.value, partial):
        return _Sealed(partial(function.func, *map(copy.copy, function.args), **function.keywords))
    return sealed


def _run(wanted: str, function: _Sealed, several: bool, *parts: Any) -> Any:
    if wanted != version():  # it may have joined after the first check
        raise InputError(_mismatch(f"worker {get_worker().address}"))
    values = tuple(part.value if isinstance(part, _Sealed) else part for part in parts)
    return function.value(values if several else values[0])


def _mismatch(name: str) -> str:
    return f"--cluster: {name} has another version of forehear, or none; install this one there and restart it"
