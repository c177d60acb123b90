"""Networks, from the layers that a model file lists to a stream's own running copy.

A layer is a dict with a `name`, an `op`, the `rows` and `width` of its value, and its `inputs`: pairs of an earlier
layer's name and a lag in frames. The first layer is the input, one row wide.

| op | value | arrays |
|---|---|---|
| `dense` | the inputs side by side, times the weights; rectified if `relu` | `weight`, `bias` |
| `lstm`, `gru` | as torch's, over the inputs side by side | `weight`, `bias`, `state_weight`, `state_bias` |
| `gather` | the input's numbers at the flat places in `index`, or 0 for -1 | `index` |
| `add` | the sum of two inputs | |
| `pool` | each channel's greatest value over the rows, then its mean | |
| `smooth` | a running mean that moves by `pace` | |
| `across` | the sum of all rows, weighted by channel and distance | `weight` |

An input of one row serves for every row. `scripts/train/graph.py` builds, trains and saves such layers.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forehear.jit import Floats
from forehear.nn import kernels
from forehear.nn.lanes import NARROW, WIDTH

_FLOAT = np.dtype(np.float32)
Layer = Mapping[str, Any]
Lagged = Sequence[Any]  # a name and a lag


def _rounded(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _padded(rows: int, width: int) -> tuple[int, int]:
    return (1, _rounded(width, WIDTH)) if rows == 1 else (_rounded(rows, kernels.TILE), _rounded(width, NARROW))


def aligned(count: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + NARROW, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


class Model:
    """A network's layers, laid out for `kernels.run`. Streams share it. `arrays` and `facts` are its file's."""

    def __init__(self, arrays: Mapping[str, Any], facts: Mapping[str, Any]) -> None:
        self.arrays, self.facts = arrays, facts
        first, *layers = facts["layers"]
        self._shapes = {layer["name"]: (layer["rows"], layer["width"]) for layer in facts["layers"]}
        self._views: list[Lagged] = [(first["name"], 0)]
        self._operations: list[tuple[float, ...]] = []
        self._weights: list[Floats] = [np.zeros(WIDTH, np.float32)]
        self._places: list[Any] = [np.zeros(0)]
        for layer in layers:
            self._lower(layer)
        self._views += [(name, 0) for name in facts["outputs"]]
        self.inputs: int = first["width"]
        self.outputs = sum(rows * width for rows, width in map(self._shapes.__getitem__, facts["outputs"]))
        self.program = np.array(self._operations, kernels.OPERATION)
        self.places = np.concatenate(self._places).astype(np.uint32)
        self.weights = np.concatenate(self._weights, out=aligned(sum(map(len, self._weights))))
        self.views, self.size = self._allocate()
        del self._weights, self._places

    @property
    def reach(self) -> int:
        """How many frames back its convolutions see."""
        return sum(max(lag for _, lag in layer["inputs"]) for layer in self.facts["layers"][1:])

    def _lower(self, layer: Layer) -> None:
        name, op, inputs = layer["name"], layer["op"], layer["inputs"]
        rows, width = self._shapes[name]
        arrays = {key.removeprefix(f"{name}."): array for key, array in self.arrays.items()}
        assert op not in ("lstm", "gru", "pool") or width % (NARROW * (1 + (op == "pool"))) == 0, "part of a panel"
        if op == "dense":
            self._dense(name, rows, inputs, arrays["weight"], arrays["bias"], 0 if layer.get("relu") else -np.inf)
        elif op == "lstm":
            weight = np.vstack([arrays["weight"], arrays["state_weight"]])
            self._dense(f"{name}.gates", rows, [*inputs, (name, 1)], weight, arrays["bias"] + arrays["state_bias"])
            self._shapes[f"{name}.cell"] = rows, width
            self._emit(kernels.LSTM, name, [(f"{name}.gates", 0), (f"{name}.cell", 0)])
        elif op == "gru":
            self._dense(f"{name}.input", rows, inputs, arrays["weight"], arrays["bias"])
            self._dense(f"{name}.state", rows, [(name, 1)], arrays["state_weight"], arrays["state_bias"])
            self._emit(kernels.GRU, name, [(f"{name}.input", 0), (f"{name}.state", 0), (name, 1)])
        elif op == "gather":
            shape = self._shapes[inputs[0][0]]
            row, column = np.divmod(arrays["index"], shape[1])
            places = np.where(arrays["index"] < 0, self._size(*shape) - 1, row * _padded(*shape)[1] + column)
            self._emit(kernels.GATHER, name, inputs, sum(map(len, self._places)))
            self._places.append(places.ravel())
        elif op == "smooth":
            self._emit(kernels.SMOOTH, name, [*inputs, (name, 1)], self._keep(np.array([layer["pace"]])))
        elif op == "across":
            assert rows % 2 == 0, "the kernel takes two rows at a time"
            weight = np.pad(arrays["weight"], ((0, 0), (0, -width % NARROW)))
            self._emit(kernels.ACROSS, name, inputs, self._keep(weight))
        else:
            self._emit({"add": kernels.ADD, "pool": kernels.POOL}[op], name, inputs)

    def _dense(
        self, name: str, rows: int, inputs: Sequence[Lagged], weight: Floats, bias: Floats, floor: float = -np.inf
    ) -> None:
        """The weights are stored in panels as wide as the kernel's sums.

        A layer of one row waits for memory and not for arithmetic, so it keeps them as bfloat16 if that loses nothing.
        """
        width = weight.shape[1]
        self._shapes[name] = rows, width
        biases = np.zeros(_padded(rows, width), np.float32)
        weights = np.zeros((len(weight), biases.shape[1]), np.float32)
        biases[:rows, :width], weights[:, :width] = bias, weight
        kind, panel = (kernels.DENSE_ROW, WIDTH) if rows == 1 else (kernels.DENSE_ROWS, NARROW)
        panels: Floats = weights.reshape(len(weights), -1, panel).swapaxes(0, 1)
        if rows == 1 and not (weights.view(np.uint32) << 16).any():
            kind, panels = kernels.HALF_ROW, (panels.view(np.uint32) >> 16).astype(np.uint16).ravel().view(np.float32)
        self._emit(kind, name, inputs, self._keep(panels), self._keep(biases), floor)

    def _keep(self, array: Floats) -> int:
        start, kept = sum(map(len, self._weights)), np.zeros(_rounded(array.size, WIDTH), np.float32)
        kept[: array.size] = array.ravel()
        self._weights.append(kept)
        return start

    def _emit(
        self, kind: int, name: str, inputs: Sequence[Lagged], weights: int = 0, bias: int = 0, floor: float = 0
    ) -> None:
        first = len(self._views)
        self._views += [(name, 0), *inputs]
        self._operations.append((kind, first, len(self._views), weights, bias, floor))

    @staticmethod
    def _size(rows: int, width: int) -> int:
        """With a zero at the end, which `gather` takes for -1."""
        rows, width = _padded(rows, width)
        return _rounded(rows * width + 1, WIDTH)

    def _allocate(self) -> tuple[Any, int]:
        depths: dict[str, int] = defaultdict(int)
        for name, lag in self._views:
            depths[name] = max(depths[name], lag + 1)
        starts, end, views = {}, 0, []
        for name, depth in depths.items():
            starts[name], end = end, end + depth * self._size(*self._shapes[name])
        for name, lag in self._views:
            rows, width = shape = self._shapes[name]
            stride = _padded(*shape)[1] if rows > 1 else 0
            views.append((starts[name], self._size(*shape), depths[name], lag, rows, width, stride, starts[name]))
        return np.array(views, kernels.VIEW), end


class Network:
    """A model at work on one stream. It starts as if every earlier value had been 0.

    >>> layers = [
    ...     {"name": "x", "op": "input", "rows": 1, "width": 1},
    ...     {"name": "rise", "op": "dense", "rows": 1, "width": 1, "inputs": [["x", 0], ["x", 1]]},
    ... ]
    >>> arrays = {"rise.weight": np.array([[1], [-1]]), "rise.bias": np.zeros(1)}
    >>> Network(Model(arrays, {"layers": layers, "outputs": ["rise"]})).run(np.array([[1], [4], [9]])).tolist()
    [[1.0], [3.0], [5.0]]
    """

    def __init__(self, model: Model) -> None:
        self.model, self._values, self._done = model, aligned(model.size), 0
        self._parts = model.program, model.views.copy(), model.weights, model.places, self._values
        self._frames, self._out = np.zeros((1, model.inputs), _FLOAT), np.zeros((1, model.outputs), _FLOAT)

    def reset(self) -> None:
        """Forget every earlier frame."""
        self._values.fill(0)

    def run(self, frames: Floats) -> Floats:
        """From (frames, inputs) to (frames, outputs), which holds the output layers one after another, row by row."""
        frames, count = np.ascontiguousarray(frames, _FLOAT), len(frames)
        if frames.shape != (count, self.model.inputs):
            frames = frames.reshape(count, self.model.inputs)
        out = np.empty((count, self.model.outputs), _FLOAT)
        kernels.run(*self._parts, self._done, frames, out)
        self._done += count
        return out

    def step(self, frame: Floats) -> Floats:
        """`run` for one frame, and quicker. The next call overwrites the result."""
        self._frames[0] = frame
        kernels.run(*self._parts, self._done, self._frames, self._out)
        self._done += 1
        return self._out[0]

    def warm(self) -> None:
        """Compile or load the kernel, leaving the state as it is."""
        self.run(np.zeros((0, self.model.inputs)))


def logistic(odds: float) -> float:
    """The probability for these log odds, however great."""
    return 0.5 + 0.5 * math.tanh(odds / 2)
