"""The training loop of the small networks: seeded, and resumable from a checkpoint."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

BatchLoss = Callable[[nn.Module, np.random.Generator], Tensor]
Report = Callable[[str], None]
_CHECKPOINT_STEPS = 1_000


class _Orthogonal(torch.optim.SGD):
    """Muon: momentum steps whose singular values are levelled. torch's own takes no convolutions."""

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - group["momentum"])
                update = weight.grad.lerp(velocity, group["momentum"]).flatten(1)
                update /= update.norm() + 1e-12
                for _ in range(5):
                    gram = update @ update.T
                    update = torch.addmm(
                        update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
                    )
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(weight.shape), alpha=group["lr"])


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
    hidden = [weight for name, weight in network.named_parameters() if weight.ndim == 4 and "head" not in name]
    others = [weight for name, weight in network.named_parameters() if weight.ndim != 4 or "head" in name]
    optimisers = [_Orthogonal(hidden, 0.02, 0.95, weight_decay=0.02), torch.optim.AdamW(others, 0.004, weight_decay=0)]
    peaks, done = [rate * optimiser.defaults["lr"] for optimiser in optimisers], 0
    if checkpoint.exists():
        done, weights, states = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(weights)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    losses, history, every = [], [], min(_CHECKPOINT_STEPS, -(-steps // 10))
    for step in range(done, steps):
        torch.manual_seed(seed * 1_000_003 + step)  # so that dropout too is the same after resuming
        loss = loss_of(placed, np.random.default_rng([seed, step]))
        network.zero_grad()
        loss.backward()
        for optimiser, peak in zip(optimisers, peaks, strict=True):
            optimiser.param_groups[0]["lr"] = peak * min((step + 1) / 100, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % every == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step + 1, network.state_dict(), [each.state_dict() for each in optimisers]), partial)
            partial.replace(checkpoint)
            report(f"step {step + 1} of {steps}: loss {np.mean(losses):.4f}")
            history.append({"step": step + 1, "loss": float(np.mean(losses))})
            losses.clear()
    network.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return history
