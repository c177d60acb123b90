"""The one training loop: Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the rest."""

import sys
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

SMALLEST_MATRIX = 16  # rows and columns; anything narrower is a table or an output layer
REPORT_EVERY = 500


def fit(
    network: nn.Module,
    batches: Iterable[Any],
    losses: Callable[[Any], Tensor],
    *,
    steps: int,
    rate: float = 0.01,
    decay: float = 0.01,
    clip: float = 1.0,
    checkpoint: Path | None = None,
    report: Callable[[], object] = str,
) -> None:
    """Lower the sum of the `losses` of each batch. The rate warms up, holds, and falls to 0 over the last 70%.

    A run that was stopped goes on from its `checkpoint`. What `report` gives is printed with the losses.
    """
    torch.set_flush_denormal(True)
    matrices = [each for name, each in network.named_parameters() if _is_matrix(name, each)]
    others = [each for name, each in network.named_parameters() if not _is_matrix(name, each)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    momenta, done = [torch.zeros_like(each) for each in matrices], 0
    if checkpoint and checkpoint.exists():
        saved = load_file(checkpoint)
        done = int(saved["step"])
        for name, tensor in _state(network, adam, momenta).items():
            tensor.copy_(saved[name])
    mean, started = 0.0, time.process_time()
    network.train()
    for step, batch in zip(range(done + 1, steps + 1), islice(batches, done, None), strict=False):
        pace = rate * min(step / min(100, steps / 10), 1, (1 - (step - 1) / steps) / 0.7)
        parts = losses(batch)
        network.zero_grad()
        parts.sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), clip)
        adam.param_groups[0]["lr"] = pace / 3
        adam.step()
        for matrix, momentum in zip(matrices, momenta, strict=True):
            if matrix.grad is not None:
                direction = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
                matrix.data.mul_(1 - decay * pace).sub_(_orthogonal(direction), alpha=pace)
        mean += (parts.detach().float() - mean) / min(step - done, REPORT_EVERY / 2)
        if step % REPORT_EVERY == 0 or step == steps:
            network.eval()
            seconds = time.process_time() - started
            print(step, f"{seconds:.0f} s", mean.numpy().round(4), report(), file=sys.stderr, flush=True)
            network.train()
            if checkpoint:
                save_file(_state(network, adam, momenta) | {"step": torch.tensor(step)}, checkpoint)
    network.eval()
    if checkpoint:
        checkpoint.unlink(missing_ok=True)  # or the next run would take itself for finished


def _state(network: nn.Module, adam: torch.optim.AdamW, momenta: list[Tensor]) -> dict[str, Tensor]:
    """Every tensor that training changes, by name."""
    state = network.state_dict() | {f"momentum.{n}": momentum for n, momentum in enumerate(momenta)}
    for n, each in enumerate(adam.param_groups[0]["params"]):
        fresh = {"step": torch.zeros(()), "exp_avg": torch.zeros_like(each), "exp_avg_sq": torch.zeros_like(each)}
        state |= {f"adam.{n}.{key}": tensor for key, tensor in adam.state.setdefault(each, fresh).items()}
    return state


def _is_matrix(name: str, parameter: Tensor) -> bool:
    return "weight" in name and parameter.ndim == 2 and min(parameter.shape) >= SMALLEST_MATRIX


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix
