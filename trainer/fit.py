"""The training loop. Each round is seeded by its number, so a resumed run ends exactly where an unbroken one does."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from msgspec import structs
from tqdm import tqdm

from trainer.checkpoint import Checkpoint
from trainer.courses.course import Score
from trainer.data.batches import Pool
from trainer.models.network import Network

History = dict[int, list[Score]]  # by the number of updates


def fit(
    checkpoint: Checkpoint, path: Path | None, device: torch.device, say: Callable[[str], None], compiled: bool = False
) -> History:
    """Train the checkpoint to its last update, saving it after every round."""
    network, course, history = checkpoint.network.to(device), checkpoint.course, History()
    settings = network.settings
    step, optimiser = network.compiled_step() if compiled else None, adam(network)
    if checkpoint.optimiser:
        optimiser.load_state_dict(checkpoint.optimiser)

    with tqdm(total=settings.updates, initial=checkpoint.updates, unit="update", leave=False, disable=None) as progress:
        while checkpoint.updates < network.settings.updates:
            rng = np.random.default_rng([settings.seed, checkpoint.updates])
            random = np.random.RandomState(rng.integers(2**32))
            generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
            lessons = course.lessons(settings, rng)
            if checkpoint.updates == 0:
                network.fit_scales(torch.from_numpy(np.concatenate([lesson.features for lesson in lessons])))
            pool = Pool(lessons, device)
            count = min(settings.updates_per_round, settings.updates - checkpoint.updates)
            for indices in pool.batches(count, settings.members, settings.batch, generator):
                done = checkpoint.updates / settings.updates
                optimiser.param_groups[0]["lr"] = settings.learning_rate * (0.51 + 0.49 * math.cos(math.pi * done**2))
                optimiser.zero_grad()
                batch = pool.take(indices)
                course.loss(network.unroll(batch.features, random, step), batch, settings, done).sum().backward()
                clip_each_member(network)
                optimiser.step()
                checkpoint.updates += 1
                progress.update()
            scores = course.validate(network, final=checkpoint.updates == settings.updates)
            checkpoint.scores = history[checkpoint.updates] = scores
            checkpoint.optimiser = optimiser.state_dict()
            if 0 < settings.enough <= sum(score.passed and bool(score.lasts) for score in scores):
                network.settings = structs.replace(settings, updates=checkpoint.updates)
            if path:
                checkpoint.save(path)
            with tqdm.external_write_mode():
                say(f"update {checkpoint.updates}/{settings.updates}: {_describe(scores)}")
    network.cpu()
    return history


def adam(network: Network) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), network.settings.learning_rate, betas=(0.9, 0.99), fused=True)


def clip_each_member(network: Network) -> None:
    """To a gradient norm of 1. One norm over all would let a struggling member slow the others."""
    gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
    shrink = 1 / torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1).clamp(min=1)
    for gradient in gradients:
        gradient *= shrink[:, None, None]


def _describe(scores: list[Score]) -> str:
    best = min(scores, key=lambda score: score.loss)
    shares = {"agreement": best.agreement, "success": best.success}
    return ", ".join(
        [
            f"{sum(score.passed for score in scores)} of {len(scores)} members pass; the best has loss {best.loss:.3f}",
            *(f"{name} {share:.0%}" for name, share in shares.items() if share is not None),
        ]
    )
