"""MiniGrid's Memory environment, unchanged, with its picture as numbers and an expert."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.envs.memory import MemoryEnv
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from runtime.policy.spec import Action
from sims.worlds.names import MINIGRID_SCENARIOS

_THINGS, _DIRECTIONS, _VIEW = ("key", "ball", "wall"), ("east", "south", "west", "north"), 7
_EAST, _SOUTH, _WEST, _NORTH = range(4)
_LEFT, _RIGHT, _FORWARD = range(3)
_CODES = np.array([OBJECT_TO_IDX[thing] for thing in _THINGS])[:, None]
_SMALLEST, _LARGEST = 7, 301

ACTIONS = (Action("left", turn_rad_s=1.0), Action("right", turn_rad_s=-1.0), Action("forward"))
FEATURES = (
    *(f"{thing}_{x}_{y}" for thing in _THINGS for x in range(_VIEW) for y in range(_VIEW)),
    *(f"facing_{direction}" for direction in _DIRECTIONS),
)
CUES = 2 * _VIEW**2


class _Watched(MemoryEnv):
    """Notes for the expert whether the agent has seen the object in the first room."""

    def reset(self, **options: Any) -> Any:
        self.informed = False
        return super().reset(**options)

    def gen_obs(self) -> Any:
        observation = super().gen_obs()  # type: ignore[no-untyped-call]
        if place := self.relative_coords(1, self.height // 2 - 1):  # type: ignore[no-untyped-call]
            self.informed |= observation["image"][place][0] in _CODES[:2]
        return observation

    def expert(self) -> int:
        """The agent starts anywhere in the hallway with its back to the object, so it often has to go and look."""
        goal_x, goal_y = self.success_pos
        if not self.informed:
            wanted = _WEST
        elif self.agent_pos[0] < goal_x:
            wanted = _EAST
        else:
            wanted = _NORTH if goal_y < self.agent_pos[1] else _SOUTH
        return {0: _FORWARD, 1: _RIGHT}.get((wanted - self.agent_dir) % 4, _LEFT)


class MiniGridMemory(gymnasium.ObservationWrapper[NDArray[np.float32], np.int64, Any]):
    """See a key or a ball in one room, and go to the same thing at the far end of a hallway.

    Observation: where keys, balls and walls are in MiniGrid's own 7×7 view, and the way the agent faces.
    Actions: MiniGrid's first three: left, right and forward. The other four do nothing here.
    Reward: MiniGrid's: above 0 at the matching object.
    End: at either object, and truncated after 5 × size² steps.
    """

    def __init__(self, size: int | None = None, scenario: str = "standard", render_mode: str | None = None) -> None:
        size = 17 if size is None else size
        if size % 2 == 0 or not _SMALLEST <= size <= _LARGEST:
            raise InputError(f"the size of minigrid-memory must be odd, from {_SMALLEST} to {_LARGEST}, not {size}")
        if scenario not in MINIGRID_SCENARIOS:
            raise InputError(
                f"minigrid-memory has no scenario {scenario!r}; choose from {', '.join(MINIGRID_SCENARIOS)}"
            )
        super().__init__(_Watched(size, random_length=scenario == "standard", render_mode=render_mode))
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Box(0, 1, (len(FEATURES),))

    def observation(self, observation: Any) -> NDArray[np.float32]:
        things = observation["image"][..., 0].ravel() == _CODES
        return np.concatenate([things.ravel(), np.arange(4) == observation["direction"]], dtype=np.float32)
