"""Choosing the variance threshold from held-out demonstrations. It needs no simulator."""

import math
from typing import NamedTuple

import numpy as np

from runtime import Policy
from runtime.policy.spec import Doubt
from trainer.data.demos import Dataset
from trainer.data.lessons import Kind
from trainer.validation import examiner

_SEQUENCES = 150
_HEADROOM = 1.1


class Choice(NamedTuple):
    doubt: Doubt
    good_stopped: float
    trouble_caught: float | None


def choose(policy: Policy, data: Dataset) -> Choice:
    """Ticks within an episode are correlated, so each sequence counts once, by its highest variance."""
    teacher, rng = examiner(data), np.random.default_rng(1)

    def peak(kind: Kind) -> float:
        policy.reset(int(rng.integers(2**32)))
        return max(policy.step(features).variance for features in teacher.vary(kind, rng).features)

    good = np.array([peak("genuine") for _ in range(_SEQUENCES)])
    bad = np.array([peak(kind) for kind in teacher.counterfeits for _ in range(_SEQUENCES // 3)])
    highest_good = max(float(np.quantile(good, 0.99)), 1e-6)
    lowest_bad = float(np.quantile(bad, 0.05)) if len(bad) else 0.0
    # Halfway on a log scale leaves the same factor of safety on both sides.
    threshold = max(_HEADROOM * highest_good, math.sqrt(highest_good * lowest_bad))
    source = f"{len(data.held_out)} held-out" if data.held_out else "the training (too few to hold any out)"
    method = f"from {_SEQUENCES} variations of {source} demonstrations, 99% of which peak below {highest_good:.3f}"
    if len(bad):
        method += f", and {len(bad)} with a cue erased or doubled, 95% of which peak above {lowest_bad:.3f}"
    doubt = Doubt(policy.spec.doubt.score, threshold, method)
    return Choice(doubt, float((good > threshold).mean()), float((bad > threshold).mean()) if len(bad) else None)
