"""The training loop of the papers' networks: passes over the examples, seeded, and resumable after each."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fastpam.errors import ModelError
from fastpam.training.plan import Trainer

Loss = Callable[[np.ndarray, np.random.Generator], Tensor]
_PLATEAU_EPOCHS, _PATIENCE_EPOCHS = 3, 20


@dataclass(frozen=True)
class Schedule:
    """``rate_at(epoch)`` scales the learning rates, at fractions of an epoch too.

    With ``validate``, which gives a figure to raise, the rates are also halved after every 3 epochs without a gain,
    training stops after 20, and the best weights are kept: the beluga paper's rules.
    """

    epochs: int
    batch: int
    rate_at: Callable[[float], float] = lambda _: 1.0
    validate: Callable[[], float] | None = None
    clip: float = np.inf


def precision(trainer: Trainer) -> torch.autocast:
    """Weights stay in float32 either way. bfloat16 is faster only on processors that compute in it."""
    return torch.autocast(trainer.plan.device, torch.bfloat16, enabled=trainer.settings["bfloat16"])


def run_epochs(
    trainer: Trainer,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss_of: Loss,
    examples: np.ndarray,
    schedule: Schedule,
    checkpoint: Path,
) -> list[dict[str, float]]:
    """Gives a row an epoch, and leaves the network ready for export."""
    rates, history, best = [group["lr"] for group in optimiser.param_groups], [], None
    if checkpoint.exists():
        history, weights, best, state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(state)
        trainer.plan.report(f"resuming after epoch {len(history)}")
    while len(history) < schedule.epochs and (progress := _progress(history))[0] < _PATIENCE_EPOCHS:
        epoch, began_s, losses = len(history), time.process_time(), []
        rng = np.random.default_rng([trainer.plan.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        batches = np.array_split(rng.permutation(examples), max(1, round(len(examples) / schedule.batch)))
        network.train()
        for step, batch in enumerate(batches):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * schedule.rate_at(epoch + (step + 0.5) / len(batches)) / 2 ** progress[1]
            optimiser.zero_grad()
            with precision(trainer):
                loss = loss_of(batch, rng)
            loss.backward()
            if schedule.clip < np.inf:
                nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
            with precision(trainer):  # Muon's steps are matrix products too
                optimiser.step()
            losses.append(loss.item())
        row = {"loss": float(np.mean(losses))}
        if not np.isfinite(row["loss"]):
            raise ModelError(f"training diverged in epoch {epoch + 1}: set a lower rate")
        if schedule.validate:
            network.eval()
            with torch.no_grad(), precision(trainer):
                row["validation"] = float(schedule.validate())
            if row["validation"] >= max((earlier["validation"] for earlier in history), default=-np.inf):
                best = copy.deepcopy(network.state_dict())
        history.append(row | {"cpu_s": time.process_time() - began_s})
        torch.save((history, network.state_dict(), best, optimiser.state_dict()), checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in row.items())
        trainer.plan.report(f"epoch {epoch + 1} of {schedule.epochs}: {figures}")
    if best:
        network.load_state_dict(best)
    network.eval()
    return history


def _progress(history: list[dict[str, float]]) -> tuple[int, int]:
    """Epochs since the last gain, and how often the rates have been halved."""
    best, idle, halvings = -np.inf, 0, 0
    for figure in (row["validation"] for row in history if "validation" in row):
        best, idle = (figure, 0) if figure > best else (best, idle + 1)
        halvings += idle > 0 and idle % _PLATEAU_EPOCHS == 0
    return idle, halvings
