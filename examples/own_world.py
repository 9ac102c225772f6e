"""Train and export a policy for your own Gymnasium environment and expert: python examples/own_world.py"""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from runtime import Policy
from sims.worlds.rollout import run_episodes
from sims.worlds.world import World
from trainer.settings import Settings
from trainer.teach import teach

WAIT = 3


class Lift(gymnasium.Env):
    """A passenger calls out one of three floors. When the doors close, some ticks later, press that floor's button."""

    observation_space = spaces.MultiBinary(4)  # the three calls, then the doors
    action_space = spaces.Discrete(4)  # the three buttons, then WAIT

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.floor, self.ticks_left = self.np_random.integers(3), self.np_random.integers(3, 20)
        return np.eye(4, dtype=np.int8)[self.floor], {}

    def step(self, action):
        right, ended = action == expert(self), action != WAIT or self.ticks_left == 0
        self.ticks_left -= 1
        return np.array([0, 0, 0, self.ticks_left == 0], np.int8), float(right and ended), bool(ended), False, {}


def expert(env):
    """It may look inside the environment. The policy gets only the observations."""
    return WAIT if env.ticks_left else env.floor


world = World("lift", Lift, expert, flags=4, cues=3)
Path("lift.onnx").write_bytes(teach(world, Settings(updates=200), demonstrations=300).model)

runs = run_episodes(Policy.load("lift.onnx").model, world, seeds=range(100))
print(f"lift.onnx solves {sum(run.success for run in runs)} of {len(runs)} new episodes")
