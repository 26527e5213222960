"""The training loop of the small networks: seeded, and resumable from a checkpoint."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fastpam.training.muon import Muon

BatchLoss = Callable[[nn.Module, np.random.Generator], Tensor]
Report = Callable[[str], None]
_CHECKPOINT_STEPS = 1_000


class _OnDevice(nn.Module):
    """Batches are made, and losses taken, on the CPU."""

    def __init__(self, network: nn.Module, device: str) -> None:
        super().__init__()
        self.network, self.device = network, device

    def forward(self, batch: Tensor) -> Tensor:
        return self.network(batch.to(self.device)).cpu()


def fit(
    network: nn.Module,
    loss_of: BatchLoss,
    steps: int,
    seed: int,
    checkpoint: Path,
    report: Report,
    rate: float = 1.0,
    device: str = "cpu",
) -> list[dict[str, float]]:
    """``rate`` scales the learning rates. Gives the loss as it fell, and leaves the network ready for export."""
    network.to(device)
    placed = network if device == "cpu" else _OnDevice(network, device)
    optimiser, done = Muon(network, 0.004 * rate, head="head"), 0
    peaks = [group["lr"] for group in optimiser.param_groups]
    if checkpoint.exists():
        done, weights, state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(state)
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    losses, history, every = [], [], min(_CHECKPOINT_STEPS, -(-steps // 10))
    for step in range(done, steps):
        torch.manual_seed(seed * 1_000_003 + step)  # so that dropout too is the same after resuming
        loss = loss_of(placed, np.random.default_rng([seed, step]))
        network.zero_grad()
        loss.backward()
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * min((step + 1) / 100, 1 - step / steps)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % every == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step + 1, network.state_dict(), optimiser.state_dict()), partial)
            partial.replace(checkpoint)
            report(f"step {step + 1} of {steps}: loss {np.mean(losses):.4f}")
            history.append({"step": step + 1, "loss": float(np.mean(losses))})
            losses.clear()
    network.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return history
