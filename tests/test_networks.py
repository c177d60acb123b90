import numpy as np
import pytest

from forehear import models
from forehear.nn.network import Network

SHIPPED = sorted(path.stem for path in models.FOLDER.glob("*.weights") if "layers" in models.weights(path.stem).facts)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def plain_layer(layer, arrays, inputs, before, cells):
    """One frame of one layer in numpy, from its definition. `before` is its last value."""
    op, rows = layer["op"], layer["rows"]
    if op in ("dense", "lstm", "gru"):
        x = np.hstack([np.broadcast_to(each, (rows, each.shape[1])) for each in inputs])
        x = x @ arrays["weight"] + arrays["bias"]
        if op == "dense":
            return np.maximum(x, 0) if layer["relu"] else x
        state = before @ arrays["state_weight"] + arrays["state_bias"]
        if op == "lstm":
            entering, forgetting, candidate, leaving = np.split(x + state, 4, axis=1)
            cell = sigmoid(forgetting) * cells.get(layer["name"], 0) + sigmoid(entering) * np.tanh(candidate)
            cells[layer["name"]] = cell
            return sigmoid(leaving) * np.tanh(cell)
        reset, update, _ = np.split(sigmoid(x + state), 3, axis=1)
        return update * before + (1 - update) * np.tanh(np.split(x + np.tile(reset, 3) * state, 3, axis=1)[2])
    x = inputs[0]
    if op == "gather":
        return np.append(x, 0)[arrays["index"]]
    if op == "across":
        return np.array([(x * arrays["weight"][rows - 1 - row :][:rows]).sum(0) for row in range(rows)])
    if op == "pool":
        return np.hstack([x.max(0), x.mean(0)])[None]
    return x + inputs[1] if op == "add" else before + layer["pace"] * (x - before)


def plain(model, frames):
    first, *layers = model.facts["layers"]
    past, cells = {each["name"]: [np.zeros((each["rows"], each["width"]))] * 64 for each in (first, *layers)}, {}
    for frame in frames:
        past[first["name"]].append(frame[None])
        for layer in layers:
            name = layer["name"]
            arrays = {key.removeprefix(f"{name}."): array for key, array in model.arrays.items()}
            inputs = [past[source][-1 - lag] for source, lag in layer["inputs"]]
            past[name].append(plain_layer(layer, arrays, inputs, past[name][-1], cells))
        yield np.concatenate([past[name][-1].ravel() for name in model.facts["outputs"]])


def frames_for(model):
    return np.random.default_rng(0).random((60, model.inputs), np.float32) ** 4


@pytest.mark.parametrize("name", SHIPPED)
def test_the_kernel_agrees_with_plain_numpy(name):
    model = models.model(name)
    np.testing.assert_allclose(Network(model).run(frames_for(model)), list(plain(model, frames_for(model))), atol=1e-2)


@pytest.mark.parametrize("name", SHIPPED)
def test_block_size_changes_nothing_and_reset_equals_new(name):
    network, frames = Network(models.model(name)), frames_for(models.model(name))
    whole = network.run(frames)
    network.reset()
    assert (np.vstack([network.run(block) for block in np.split(frames, [1, 1, 2, 9])]) == whole).all()
    network.reset()
    assert (np.array([network.step(frame).copy() for frame in frames]) == whole).all()
