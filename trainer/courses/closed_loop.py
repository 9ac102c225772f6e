"""Driving every member of a network through a world, all at once."""

import numpy as np
import torch

from sims.worlds.world import Episode, World
from trainer.models.network import Network


@torch.no_grad()
def success(
    network: Network,
    world: World,
    seeds: range,
    random: np.random.RandomState,
    columns: list[int] | slice = slice(None),
) -> list[float]:
    """Each member's success on the same episodes. `columns` picks the network's features from the world's."""
    members, count = network.settings.members, len(seeds)
    episodes = [Episode(world, world.make(), seed) for _ in range(members) for seed in seeds]
    state, noise = network.initial_state(count), network.draw_noise(1, count, random)
    while any(episode.running for episode in episodes):
        seen = np.array([episode.features for episode in episodes])[:, columns]
        features = torch.from_numpy(seen).to(network.low.device).view(members, count, 1, -1)
        logits, state, *_ = network(features.permute(0, 3, 2, 1), state, noise)
        for episode, action in zip(episodes, logits.argmax(1).flatten().tolist(), strict=True):
            if episode.running:
                episode.step(action)
    return list(np.reshape([episode.success for episode in episodes], (members, count)).mean(1).tolist())
