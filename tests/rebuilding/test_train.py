"""Each model's command, for a moment, on the made-up data. Every name in `MODELS` is taken up by itself."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from forehear.io.store import stored
from scripts.train.__main__ import MODELS, main
from scripts.train.job import SHIPPED

FONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
# A file whose name ends in a number is an earlier version, which is kept as it is.
FILES = [*SHIPPED.glob("*[!0-9].weights"), *SHIPPED.glob("*.style")]


def files_of(model):
    """A model's files begin with its name, except for the styles."""
    if model == "styles":
        return {path.name for path in FILES if path.suffix == ".style"}
    return {path.name for path in FILES if path.name.startswith(model)}


@pytest.fixture(scope="module")
def apart():
    """Calls a function in one other process, so that torch is imported once, and not among the other tests."""
    if not (find_spec("torch") and find_spec("sklearn")):
        pytest.skip("needs the train extra")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture(scope="module")
def options(program, tmp_path_factory):
    program("fluidsynth")
    if not FONT.exists():
        pytest.skip("needs timgm6mb-soundfont")
    return ["--effort", "0.001", "--fonts", str(FONT), "--work", str(tmp_path_factory.mktemp("work"))]


def test_every_shipped_file_has_a_command():
    assert {name for model in MODELS for name in files_of(model)} == {path.name for path in FILES}


@pytest.mark.parametrize("model", MODELS)
def test_a_model_is_rebuilt_in_the_form_that_is_shipped(model, train, apart, options, tmp_path):
    apart(main, [str(train.parent), model, "--out", str(tmp_path), *options])
    assert {path.name for path in tmp_path.iterdir()} == files_of(model) != set()
    for path in tmp_path.iterdir():
        assert stored.kind_of(path) == stored.kind_of(SHIPPED / path.name)
        assert path.read_bytes() != (SHIPPED / path.name).read_bytes()
    for path in tmp_path.glob("*.weights"):
        new, old = (stored.load(folder / path.name, stored.kind_of(path)).arrays for folder in (tmp_path, SHIPPED))
        assert {name: new[name].shape for name in new} == {name: old[name].shape for name in old}
        assert all(np.isfinite(array).all() for array in new.values())


def test_a_trial_cannot_replace_the_shipped_files(tmp_path, capsys):
    (tmp_path / "train").mkdir()
    with pytest.raises(SystemExit):
        main([str(tmp_path), "leading-voice", "--effort", "0.1"])
    assert "needs --out" in capsys.readouterr().err


def test_missing_data_is_named(apart, tmp_path):
    (tmp_path / "train").mkdir()
    with pytest.raises(SystemExit, match=r"phrasing: .*lieder\.jsonl"):
        apart(main, [str(tmp_path), "phrasing", "--out", str(tmp_path)])


def learned(checkpoint, stop_at=None):
    """The weights of a small network after 520 steps, and how many of those this call took."""
    import torch

    from scripts.train.loop import fit

    torch.manual_seed(0)
    network, taken = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Linear(16, 1)), []

    def losses(step):
        if step == stop_at:
            raise InterruptedError
        taken.append(step)
        rows = torch.randn(4, 16, generator=torch.Generator().manual_seed(step))
        return (network(rows) - rows[:, :1]).square().mean()[None]

    fit(network, range(520), losses, steps=520, checkpoint=checkpoint)
    return network[0].weight.detach().numpy(), len(taken)


def test_a_stopped_run_goes_on_to_the_same_weights(apart, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    with pytest.raises(InterruptedError):
        apart(learned, checkpoint, 510)
    (resumed, steps), (whole, _) = apart(learned, checkpoint), apart(learned, None)
    assert steps == 20 and (resumed == whole).all() and not checkpoint.exists()
