"""The optimiser for networks that start from nothing. torch's own Muon takes no convolutions."""

import torch
from torch import nn

_MOMENTUM, _DECAY, _RATE_FACTOR = 0.95, 0.02, 5


class Muon(torch.optim.AdamW):
    """Convolutions take momentum steps whose singular values are levelled; all else takes Adam's.

    So do the convolutions with ``head`` in their names. ``rate`` is Adam's.
    """

    def __init__(self, network: nn.Module, rate: float, head: str) -> None:
        groups: list[dict] = [{"params": []}, {"params": [], "lr": _RATE_FACTOR * rate}]
        for name, weight in network.named_parameters():
            groups[weight.ndim == 4 and head not in name and weight.requires_grad]["params"].append(weight)
        super().__init__(groups, rate, weight_decay=0)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        levelled = self.param_groups[1]
        for weight in levelled["params"]:
            # torch takes a state without a step for one of an old version.
            state = self.state[weight] = self.state[weight] or {"step": 0, "velocity": torch.zeros_like(weight)}
            state["velocity"].lerp_(weight.grad, 1 - _MOMENTUM)
            update = _levelled(weight.grad.lerp(state["velocity"], _MOMENTUM).flatten(1))
            weight.mul_(1 - levelled["lr"] * _DECAY).sub_(update.view(weight.shape), alpha=levelled["lr"])
            weight.grad = None  # which Adam skips
        super().step()


def _levelled(update: torch.Tensor) -> torch.Tensor:
    """Five Newton-Schulz steps towards the nearest orthogonal matrix."""
    update = update / (update.norm() + 1e-12)
    for _ in range(5):
        gram = update @ update.T
        update = torch.addmm(update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
    return update
