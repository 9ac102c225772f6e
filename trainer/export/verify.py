"""The checks that a policy must pass before it may replace a file."""

import numpy as np
import torch

from runtime import Policy
from runtime.policy.session import draw
from sims.evaluation import Conditions, drive
from trainer.data.batches import Pool
from trainer.data.demos import EXPORT_MAZES, Dataset
from trainer.export.graph import Tick
from trainer.validation import agrees, examiner

MAZES = 40
_TOLERANCE = 1e-3
_LEAST_AGREEMENT, _LEAST_SUCCESS = 0.9, 0.95


class ExportError(Exception):
    """The policy failed a check."""


@torch.no_grad()
def matches_pytorch(policy: Policy, tick: Tick, data: Dataset) -> float:
    """The largest difference in any sample's probabilities, between the file stepped and the network unrolled."""
    difference = spread = 0.0
    for seed, demo in enumerate((data.held_out + data.training)[:3]):
        policy.reset(seed)
        stepped = np.array([policy.step(features).sample_probabilities for features in demo.features])
        random = np.random.RandomState(seed)
        noise = {spec.name: [draw(spec, random)] for spec in tick.noise}
        for _ in demo.features[1:]:
            for spec in tick.noise:
                noise[spec.name] += [draw(spec, random)] if spec.every_tick else []
        members, *_, batch = tick.noise[0].shape
        features = torch.from_numpy(demo.features.T)[None, ..., None].expand(members, -1, -1, batch)
        drawn = {name: torch.from_numpy(np.concatenate(values, 2)) for name, values in noise.items()}
        logits = tick.network(features, tick.start, drawn).logits
        unrolled = logits.permute(2, 3, 0, 1).flatten(1, 2)[:, : tick.samples].softmax(2).numpy()
        difference = float(np.maximum(difference, np.abs(stepped - unrolled).max()))
        spread = max(spread, float(stepped.std(1).max()))
    if not difference <= _TOLERANCE:
        raise ExportError(f"the graph differs from PyTorch by {difference:.2g}; install the pinned versions")
    if spread < 1e-6:
        raise ExportError("all samples are the same, so the variance means nothing; train with dropout")
    return difference


def agreement(policy: Policy, data: Dataset) -> float:
    """The share of held-out demonstrations whose turns and finish the policy chooses too."""
    lessons = examiner(data).plain()
    batch = Pool(lessons, torch.device("cpu")).whole(1)
    chosen = torch.zeros_like(batch.decisive, dtype=torch.long)
    for index, lesson in enumerate(lessons):
        policy.reset(index)
        chosen[0, : len(lesson.features), index] = torch.tensor([policy.step(x).action for x in lesson.features])
    share = float(agrees(chosen, batch).float().mean())
    if share < _LEAST_AGREEMENT:
        raise ExportError(f"it follows only {share:.0%} of the held-out demonstrations; review them, or record more")
    return share


def closed_loop(policy: Policy) -> float:
    trials = drive([policy.model], Conditions(), range(EXPORT_MAZES, EXPORT_MAZES + MAZES))
    success = sum(trial.success for (trial,) in trials) / MAZES
    if success < _LEAST_SUCCESS:
        raise ExportError(f"it solves only {success:.0%} of {MAZES} mazes; train with more --updates or another --seed")
    return success
