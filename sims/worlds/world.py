"""What the trainer and `robot-eval` need to know about a Gymnasium environment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from runtime.policy.spec import Action

Env = gymnasium.Env[Any, Any]
_MOST_FEATURES = 4096


@dataclass(frozen=True)
class World:
    name: str
    make: Callable[[], Env]
    expert: Callable[[Any], int]  # from the unwrapped environment to the right action, in any state
    success_return: float = 1e-9  # An episode succeeds if its rewards add up to this.
    max_steps: int = 10_000
    features: tuple[str, ...] = ()  # names for the flattened observation; numbered by default
    actions: tuple[Action, ...] = ()  # numbered by default
    flags: int = 0  # The first this many features are 0 or 1, and the policy is also given their changes.
    cues: int = 0  # The first this many flags are what must be remembered.

    def describe(self) -> tuple[tuple[str, ...], tuple[Action, ...]]:
        """The features and the actions."""
        with self.make() as env:
            seen, acts = env.observation_space, env.action_space
        if not isinstance(acts, spaces.Discrete) or acts.start != 0:
            raise InputError(f"{self.name} has the action space {acts}; wrap it so that it is Discrete, from 0")
        if not seen.is_np_flattenable or not 0 < (count := spaces.flatdim(seen)) <= _MOST_FEATURES:
            raise InputError(f"{self.name} has the observation space {seen}; give it 1 to {_MOST_FEATURES} numbers")
        features = self.features or tuple(f"feature_{index}" for index in range(count))
        actions = self.actions or tuple(Action(str(index)) for index in range(acts.n))
        if (len(features), len(actions)) != (count, acts.n) or not 0 <= self.cues <= self.flags <= count:
            raise InputError(f"{self.name} has {count} features and {acts.n} actions; make its World agree")
        return features, actions


class Episode:
    """One episode of a world, with its observation flattened."""

    def __init__(self, world: World, env: Env, seed: int) -> None:
        self.world, self.env, self.seed = world, env, seed
        self.ticks, self.reward = 0, 0.0
        self.terminated = self.timeout = self.collision = False
        self.features = self._flatten(env.reset(seed=seed)[0])

    @property
    def running(self) -> bool:
        return not (self.terminated or self.timeout)

    @property
    def success(self) -> bool:
        return not self.running and self.reward >= self.world.success_return

    def expert(self) -> int:
        return int(self.world.expert(self.env.unwrapped))

    def step(self, action: int) -> None:
        observation, reward, self.terminated, truncated, info = self.env.step(action)
        self.features = self._flatten(observation)
        self.ticks += 1
        self.reward += float(reward)
        self.timeout = not self.terminated and (truncated or self.ticks >= self.world.max_steps)
        self.collision = bool(info.get("collision"))

    def _flatten(self, observation: Any) -> NDArray[np.float32]:
        return np.asarray(spaces.flatten(self.env.observation_space, observation), np.float32)
