"""Training sequences, singly and as padded tensors."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from runtime.episodes.route import Features


class Lesson(NamedTuple):
    features: Features  # (ticks, features)
    targets: Features  # (ticks, actions): a distribution, or zeros where there is nothing to learn
    decisive: NDArray[np.bool_]  # the ticks by which a turn or the finish must have been chosen
    leanings: Features  # (ticks, ways): which way the next turn will go; zeros where that is not taught


class Batch(NamedTuple):
    """Each is (members, ..., ticks, batch). Padding has no target."""

    features: Tensor
    targets: Tensor
    decisive: Tensor
    leanings: Tensor


class Pool:
    def __init__(self, lessons: list[Lesson], device: torch.device) -> None:
        self.lengths = torch.tensor([len(lesson.features) for lesson in lessons])
        parts = zip(*lessons, strict=True)
        self._parts = [pad_sequence([torch.from_numpy(x) for x in part], batch_first=True).to(device) for part in parts]

    def take(self, indices: Tensor) -> Batch:
        """The lessons at `indices`, which is (members, batch)."""
        ticks = int(self.lengths[indices].max())
        return Batch._make(part[indices, :ticks].transpose(1, -1) for part in self._parts)

    def whole(self, members: int) -> Batch:
        return self.take(torch.arange(len(self.lengths)).expand(members, -1))

    def batches(self, count: int, members: int, batch: int, generator: torch.Generator) -> list[Tensor]:
        """Indices for `take`. Each member gets lessons of its own, and a batch's lessons are alike in length."""
        drawn = torch.randint(len(self.lengths), (count * members * batch,), generator=generator)
        groups = drawn[self.lengths[drawn].argsort(stable=True)].view(count, -1)
        shuffled = (group[torch.randperm(len(group), generator=generator)] for group in groups)
        ordered = [group.view(members, batch) for group in shuffled]
        return [ordered[index] for index in torch.randperm(count, generator=generator)]
