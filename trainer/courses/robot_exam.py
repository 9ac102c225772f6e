"""Judging a robot's policy on held-out demonstrations. Only the last check needs a simulator."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from runtime import Policy
from runtime.policy.spec import Doubt
from sims.evaluation import Conditions, drive
from trainer.courses.course import PASS_MARK, ExportError
from trainer.data.batches import Batch, Pool
from trainer.data.demos import EXPORT_MAZES, Dataset
from trainer.data.lessons import Kind, Teacher

_GRACE_TICKS = 12  # how much later than the demonstrator a policy may act
_SEQUENCES = 150
_HEADROOM = 1.1
_MAZES, _LEAST_SUCCESS = 40, 0.95


def agrees(chosen: Tensor, batch: Batch) -> Tensor:
    """(members, batch): right on every decisive tick, and on most others. People's timing is not exact."""
    taught = batch.targets.sum(1) > 0
    wrong = taught & (batch.targets.gather(1, chosen.unsqueeze(1)).squeeze(1) == 0)
    return ~(wrong & batch.decisive).any(1) & (wrong.sum(1) <= 0.5 * taught.sum(1))


def examiner(data: Dataset) -> Teacher:
    """Makes sequences from the held-out demonstrations, or from the training ones if none could be spared."""
    whole = [demo for demo in data.training if not demo.is_takeover]
    return Teacher(data.signs, data.held_out or whole or data.training, like=data.training, overrun=_GRACE_TICKS)


def choose_threshold(policy: Policy, teacher: Teacher, held_out: int) -> tuple[Doubt, dict[str, Any]]:
    """Ticks within an episode are correlated, so each sequence counts once, by its highest variance."""
    rng = np.random.default_rng(1)

    def peak(kind: Kind) -> float:
        policy.reset(int(rng.integers(2**32)))
        return max(policy.step(features).variance for features in teacher.vary(kind, rng).features)

    good = np.array([peak("genuine") for _ in range(_SEQUENCES)])
    bad = np.array([peak(kind) for kind in teacher.counterfeits for _ in range(_SEQUENCES // 3)])
    highest_good = max(float(np.quantile(good, 0.99)), 1e-6)
    lowest_bad = float(np.quantile(bad, 0.05)) if len(bad) else 0.0
    # Halfway on a log scale leaves the same factor of safety on both sides.
    threshold = max(_HEADROOM * highest_good, math.sqrt(highest_good * lowest_bad))
    source = f"{held_out} held-out" if held_out else "the training (too few to hold any out)"
    method = f"from {_SEQUENCES} variations of {source} demonstrations, 99% of which peak below {highest_good:.3f}"
    if len(bad):
        method += f", and {len(bad)} with a cue erased or doubled, 95% of which peak above {lowest_bad:.3f}"
    caught = float((bad > threshold).mean()) if len(bad) else None
    found = {"good_stopped": float((good > threshold).mean()), "trouble_caught": caught}
    return Doubt(policy.spec.doubt.score, threshold, method), found


def agreement(policy: Policy, teacher: Teacher) -> float:
    """The share of held-out demonstrations whose turns and finish the policy chooses too."""
    lessons = teacher.plain()
    batch = Pool(lessons, torch.device("cpu")).whole(1)
    chosen = torch.zeros_like(batch.decisive, dtype=torch.long)
    for index, lesson in enumerate(lessons):
        policy.reset(index)
        chosen[0, : len(lesson.features), index] = torch.tensor([policy.step(x).action for x in lesson.features])
    share = float(agrees(chosen, batch).float().mean())
    if share < PASS_MARK:
        raise ExportError(f"it follows only {share:.0%} of the held-out demonstrations; review them, or record more")
    return share


def drive_mazes(policy: Policy) -> dict[str, Any]:
    trials = drive([policy.model], Conditions(), range(EXPORT_MAZES, EXPORT_MAZES + _MAZES))
    success = sum(trial.success for (trial,) in trials) / _MAZES
    if success < _LEAST_SUCCESS:
        raise ExportError(
            f"it solves only {success:.0%} of {_MAZES} mazes; train with more --updates or another --seed"
        )
    return {"success": success, "episodes": _MAZES}
