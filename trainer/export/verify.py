"""Checking that the file is the network."""

from collections.abc import Iterator
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from runtime import Policy
from runtime.policy.session import draw
from trainer.courses.course import ExportError
from trainer.data.demos import Demo
from trainer.export.graph import Tick

_TOLERANCE = 1e-3
# A network can amplify rounding until it differs from itself by 0.03. So PyTorch restarts from the file's state.
_TICKS_AT_A_TIME = 3


@torch.no_grad()
def matches_pytorch(policy: Policy, tick: Tick, demos: list[Demo]) -> float:
    """The largest difference in any sample's probabilities or state, between the file and the network."""
    pairs = [pair for seed, demo in enumerate(demos[:3]) for pair in _side_by_side(policy, tick, demo, seed)]
    difference = float(torch.stack([(file - network).abs().max() for _, file, network in pairs]).max())
    if not difference <= _TOLERANCE:
        raise ExportError(f"the graph differs from PyTorch by {difference:.2g}; install the pinned versions")
    if max(file.std(1, correction=0).max() for name, file, _ in pairs if name == "probabilities") < 1e-6:
        raise ExportError("all samples are the same, so the variance means nothing; train with dropout")
    return difference


def _side_by_side(policy: Policy, tick: Tick, demo: Demo, seed: int) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Names, with their values from the file stepped and from the network unrolled."""
    policy.reset(seed)
    random = np.random.RandomState(seed)
    noise = {spec.name: [draw(spec, random)] for spec in tick.noise}
    for _ in demo.features[1:]:
        for spec in tick.noise:
            noise[spec.name] += [draw(spec, random)] if spec.every_tick else []
    drawn = {name: torch.from_numpy(np.concatenate(values, 2)) for name, values in noise.items()}
    members, *_, batch = tick.noise[0].shape
    features = torch.from_numpy(demo.features.T)[None, ..., None].expand(members, -1, -1, batch)
    state = tick.start
    for ticks in batched(range(len(demo.features)), _TICKS_AT_A_TIME, strict=False):
        stepped = np.array([policy.step(demo.features[index]).sample_probabilities for index in ticks])
        fresh = {spec.name: drawn[spec.name][:, :, ticks] for spec in tick.noise if spec.every_tick}
        logits, reached, *_ = tick.network(features[:, :, ticks], state, drawn | fresh)
        unrolled = logits.permute(2, 3, 0, 1).flatten(1, 2)[:, : tick.samples].softmax(2)
        yield "probabilities", torch.from_numpy(stepped), unrolled
        state = {name: torch.tensor(value) for name, value in policy.states.items()}
        yield from ((name, value, reached[name]) for name, value in state.items())
