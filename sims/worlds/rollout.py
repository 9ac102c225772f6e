"""Closed-loop trials of a policy file in a world."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from firmware_bridge.errors import InputError
from runtime import Policy
from sims.worlds.world import Env, Episode, World


class Run(NamedTuple):
    seed: int
    success: bool
    collision: bool
    doubt_stop: bool
    timeout: bool
    ticks: int
    peak_variance: float

    @property
    def reason(self) -> str:
        endings = {"it was in doubt": self.doubt_stop, "it crashed": self.collision, "time ran out": self.timeout}
        return next((text for text, so in endings.items() if so), "solved" if self.success else "it went the wrong way")


def require_fit(policy: Policy, world: World) -> None:
    if (policy.features, policy.spec.actions) != world.describe():
        raise InputError(f"{policy.name} is for {policy.spec.task}, and {world.name} has other senses; drop --task")


def run_episodes(
    model: bytes, world: World, seeds: Iterable[int], wipe_memory: bool = False, ignore_doubt: bool = False
) -> list[Run]:
    policy = Policy(model)
    with closing(world.make()) as env:
        return [run_episode(policy, world, env, seed, wipe_memory, ignore_doubt) for seed in seeds]


def run_episode(policy: Policy, world: World, env: Env, seed: int, wipe_memory: bool, ignore_doubt: bool) -> Run:
    """A variance above the policy's threshold ends the episode, as it would stop the robot."""
    policy.reset(seed)
    episode, peak, doubt = Episode(world, env, seed), 0.0, False
    while episode.running:
        decision = policy.step(episode.features)
        peak = max(peak, decision.variance)
        if doubt := not (ignore_doubt or decision.variance <= policy.threshold):
            break
        episode.step(decision.action)
        if wipe_memory:
            policy.forget()
    return Run(seed, episode.success, episode.collision, doubt, episode.timeout, episode.ticks, peak)
