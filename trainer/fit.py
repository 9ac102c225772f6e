"""Behaviour cloning. Each round is seeded by its number, so a resumed run ends exactly where an unbroken one does."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from runtime.episodes.route import cue_columns
from trainer.checkpoint import Checkpoint
from trainer.data.batches import Batch, Pool
from trainer.data.lessons import Teacher
from trainer.models.network import Network
from trainer.validation import Score, imitation_loss, validate

_LESSONS_PER_ROUND = 2000
_WRITE_MARGIN = 1.0  # The write gate is pushed this far past shut, so that dropout does not open it.


def fit(checkpoint: Checkpoint, path: Path | None, device: torch.device, say: Callable[[str], None]) -> None:
    """Train the checkpoint to its last update, saving it after every round."""
    network, data = checkpoint.network.to(device), checkpoint.data
    settings, teacher = network.settings, Teacher(data.signs, data.training)
    cues = list(cue_columns(data.signs).values())
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, betas=(0.9, 0.99), fused=True)
    if checkpoint.optimiser:
        optimiser.load_state_dict(checkpoint.optimiser)

    with tqdm(total=settings.updates, initial=checkpoint.updates, unit="update", leave=False, disable=None) as progress:
        while checkpoint.updates < settings.updates:
            rng = np.random.default_rng([settings.seed, checkpoint.updates])
            random = np.random.RandomState(rng.integers(2**32))
            generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
            lessons = teacher.mixture(_LESSONS_PER_ROUND, rng)
            if checkpoint.updates == 0:
                network.fit_scales(torch.from_numpy(np.concatenate([lesson.features for lesson in lessons])))
            pool = Pool(lessons, device)
            count = min(settings.updates_per_round, settings.updates - checkpoint.updates)
            for indices in pool.batches(count, settings.members, settings.batch, generator):
                done = checkpoint.updates / settings.updates
                optimiser.param_groups[0]["lr"] = settings.learning_rate * (0.51 + 0.49 * math.cos(math.pi * done**2))
                optimiser.zero_grad()
                _loss(network, pool.take(indices), cues, random).backward()
                _clip_each_member(network)
                optimiser.step()
                checkpoint.updates += 1
                progress.update()
            checkpoint.scores = validate(network, data, final=checkpoint.updates == settings.updates)
            checkpoint.optimiser = optimiser.state_dict()
            if path:
                checkpoint.save(path)
            with tqdm.external_write_mode():
                say(f"update {checkpoint.updates}/{settings.updates}: {_describe(checkpoint.scores)}")
    network.cpu()


def _loss(network: Network, batch: Batch, cues: list[int], random: np.random.RandomState) -> Tensor:
    ticks, size = batch.decisive.shape[1:]
    logits, _, opening, weightings = network(
        batch.features, network.initial_state(size), network.draw_noise(ticks, size, random)
    )
    flags = batch.features[:, cues]
    idle = (flags.diff(dim=2, prepend=torch.zeros_like(flags[:, :, :1])) <= 0).all(1, keepdim=True)
    writes = torch.where(idle, torch.relu(opening + _WRITE_MARGIN), 10 * torch.relu(_WRITE_MARGIN - opening))
    wandering = weightings.diff(dim=2).abs().sum(1, keepdim=True) * idle[:, :, 1:]
    fidgeting = writes.mean((1, 2, 3)) + wandering.mean((1, 2, 3))
    loss: Tensor = (imitation_loss(logits, batch) + network.settings.fidget_cost * fidgeting).sum()
    return loss


def _clip_each_member(network: Network) -> None:
    """To a gradient norm of 1. One norm over all would let a struggling member slow the others."""
    gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
    shrink = 1 / torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1).clamp(min=1)
    for gradient in gradients:
        gradient *= shrink[:, None, None]


def _describe(scores: list[Score]) -> str:
    best = min(scores, key=lambda score: score.loss)
    text = f"{sum(score.passed for score in scores)} of {len(scores)} members pass; "
    text += f"the best has loss {best.loss:.3f}, agreement {best.agreement:.0%}"
    return text if best.success is None else f"{text}, closed-loop success {best.success:.0%}"
