import itertools
import math
import multiprocessing
import os
import subprocess
import sys
from functools import partial

import pytest

from forehear import InputError
from forehear.offline.parallel.pool import AHEAD, Executor


def process_of(item):
    return os.getpid()


@pytest.mark.parametrize("threads", [False, True])
def test_results_come_in_order(threads):
    sizes = [20_000, 1, 5000, 2] * 10
    assert list(Executor(3).map(math.factorial, sizes, threads=threads)) == list(map(math.factorial, sizes))


def test_only_several_items_pay_for_workers():
    assert list(Executor(2).map(process_of, [0])) == [os.getpid()]
    assert os.getpid() not in Executor(2).map(process_of, [0, 1])


def test_endless_input_is_read_as_needed_and_no_worker_is_left():
    before, items = multiprocessing.active_children(), itertools.count()
    results = Executor(2).map(abs, items)
    assert next(results) == 0
    results.close()
    assert next(items) <= 2 * AHEAD
    assert multiprocessing.active_children() == before


def test_an_error_comes_in_its_turn():
    results = Executor(2).map(math.sqrt, [4, -1, 9])
    assert next(results) == 2
    with pytest.raises(ValueError):
        next(results)


def fatal(folder, item):
    """Always dies on 3, and on 5 only the first time."""
    if item == 3 or (item == 5 and not (folder / "died").exists()):
        (folder / ("died" if item == 5 else "other")).touch()
        os._exit(1)
    return item


@pytest.mark.parametrize("workers", [1, 2])
def test_only_the_item_that_kills_its_worker_is_lost(workers, tmp_path):
    results = Executor(workers).map(partial(fatal, tmp_path), range(40), lost=str)
    assert list(results) == [0, 1, 2, "3", *range(4, 40)]
    assert (tmp_path / "died").exists()


def test_work_that_needs_every_item_stops_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="worker process died"):
        list(Executor(2).map(partial(fatal, tmp_path), [2, 3]))


def test_workers_end_with_a_killed_parent():
    code = """
import os, time
from forehear.offline.parallel.pool import Executor
for _ in Executor(2).map(time.sleep, [0, 900, 900]):
    os.kill(os.getpid(), 9)
"""
    # The pipe closes only when every process that holds it has gone.
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=120).returncode == -9
