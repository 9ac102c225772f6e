"""The copy task (Graves et al. 2014): a string of 8-bit vectors, a delimiter, then blanks while it is given back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trainer.courses.course import LESSONS_PER_ROUND, Course, Score
from trainer.data.batches import Batch, Lesson, Pool
from trainer.models.network import Network, Output
from trainer.settings import Settings

BITS, SHORTEST, LONGEST = 8, 5, 20
_EXAM_LENGTH = 124  # It all but fills the memory. A member that copies 80 without fault may still fail there.
_EXAM_STRINGS = 48


def lesson(length: int, rng: np.random.Generator) -> Lesson:
    """Bits come in as ±1, since a controller with no state could not tell eight zeros from a blank."""
    bits = rng.integers(2, size=(length, BITS))
    features, targets = np.zeros((2 * length + 1, BITS + 1), np.float32), np.zeros((2 * length + 1, BITS), np.float32)
    features[:length, :BITS], features[length, BITS], targets[-length:] = 2 * bits - 1, 1, bits
    return Lesson(features, targets, np.arange(len(features)) > length, targets[:, :0])


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(logits, batch.targets, reduction="none").mean(1)
    return (each * batch.decisive).sum((1, 2)) / batch.decisive.sum((1, 2))


@torch.no_grad()
def trial(network: Network, lengths: list[int], seed: int) -> tuple[Tensor, Tensor]:
    """On strings of these lengths: each member's loss, and its wrong bits in each string."""
    rng = np.random.default_rng(seed)
    batch = Pool([lesson(length, rng) for length in lengths], network.low.device).whole(network.settings.members)
    logits = network.unroll(batch.features, np.random.RandomState(seed)).logits
    return _loss(logits, batch), (((logits > 0) != batch.targets).sum(1) * batch.decisive).sum(1).float()


class CopyCourse(Course):
    features = (*(f"bit_{index}" for index in range(BITS)), "delimiter")
    flags = (0, 0)
    outputs = BITS

    def lessons(self, settings: Settings, rng: np.random.Generator) -> list[Lesson]:
        return [lesson(int(length), rng) for length in rng.integers(SHORTEST, LONGEST + 1, LESSONS_PER_ROUND)]

    def loss(self, output: Output, batch: Batch, settings: Settings, done: float) -> Tensor:
        return _loss(output.logits, batch)

    def validate(self, network: Network, final: bool) -> list[Score]:
        """Success is a string with no wrong bit."""
        loss, wrong = trial(network, [*range(SHORTEST, LONGEST + 1)] * 2, seed=0)
        scores = [
            Score(value, None, share)
            for value, share in zip(loss.tolist(), (wrong == 0).float().mean(1).tolist(), strict=True)
        ]
        if passed := [index for index, score in enumerate(scores) if score.passed]:
            longer = trial(network.select(passed), [_EXAM_LENGTH] * _EXAM_STRINGS, seed=0)[1]
            for index, errors in zip(passed, longer.sum(1).tolist(), strict=True):
                scores[index].lasts = errors == 0
        return scores

    def stored(self) -> dict[str, Any]:
        return {}
