"""Terms of the loss. Each is (members,), and each mask is (members, 1, ticks, batch)."""

import torch
from torch import Tensor

from trainer.models.network import Output
from trainer.settings import Settings

_WRITE_MARGIN = 1.0  # The write gate is pushed this far past shut, so that dropout does not open it.


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean over the ticks that have a target."""
    return -(targets * logits.log_softmax(1)).sum((1, 2, 3)) / targets.sum((1, 2, 3)).clamp(min=1)


def changes(flags: Tensor) -> Tensor:
    return flags.diff(dim=2, prepend=torch.zeros_like(flags[:, :, :1]))


def untidiness(output: Output, idle: Tensor, resting: Tensor, settings: Settings) -> Tensor | float:
    """The cost of habits that wear a memory out. It says when to write and to rest, never what to write.

    The write gates should be shut when `idle` and open otherwise. The heads should stay put when `resting`, which may
    have a row for each of the weightings' rows. No slot should be written twice.
    """
    opening, weightings = output.opening, output.weightings
    if opening is None or weightings is None:
        return 0.0
    writes = torch.where(idle, torch.relu(opening + _WRITE_MARGIN), 10 * torch.relu(_WRITE_MARGIN - opening))
    wandering = (weightings.diff(dim=2).abs() * resting[:, :, 1:]).sum(1, keepdim=True)
    cost = settings.fidget_cost * (writes.mean((1, 2, 3)) + wandering.mean((1, 2, 3)))
    if settings.overwrite_cost:
        # The overlap of each write with every other, plus what it lacks of being all in one slot.
        written, count = weightings[:, -settings.slots :] * ~idle, (~idle).sum((1, 2))
        overlap = written.sum(2).square().sum(1) - 2 * written.square().sum((1, 2)) + count
        cost = cost + settings.overwrite_cost * (overlap / count.clamp(min=1)).mean(1)
    return cost
