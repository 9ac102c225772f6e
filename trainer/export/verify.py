"""Checking that the file is the network."""

import numpy as np
import torch

from runtime import Policy
from runtime.policy.session import draw
from trainer.courses.course import ExportError
from trainer.data.demos import Demo
from trainer.export.graph import Tick

_TOLERANCE = 1e-3


@torch.no_grad()
def matches_pytorch(policy: Policy, tick: Tick, demos: list[Demo]) -> float:
    """The largest difference in any sample's probabilities, between the file stepped and the network unrolled."""
    difference = spread = 0.0
    for seed, demo in enumerate(demos[:3]):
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
