from importlib import import_module

import pytest

from scripts.data.prepare.__main__ import main


@pytest.fixture(scope="session")
def checkouts(tmp_path_factory):
    for name in "music21", "pocketsphinx", "rdata":
        pytest.importorskip(name)
    root = tmp_path_factory.mktemp("checkouts")
    for module in "music_checkouts", "speech_checkouts":
        for make in import_module(f"tests.rebuilding.{module}").MAKERS:
            make(root)
    return root


@pytest.fixture(scope="session")
def train(checkouts, tmp_path_factory):
    """The folder `train/`, prepared from every made-up checkout."""
    data = tmp_path_factory.mktemp("data")
    main([str(checkouts), str(data)])
    return data / "train"
