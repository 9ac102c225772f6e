"""The T-maze with a radar, the street grid and grid memorisation, as one Gymnasium environment."""

import math
import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from firmware_bridge.base import clamp
from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.odometry import Pose
from runtime.policy.spec import Action
from sims.streets import car, town
from sims.streets.town import PAINTS, Plan
from sims.worlds.names import STREET_SCENARIOS

Features = NDArray[np.float32]
FEATURES = (*(f"{paint}_seen" for paint in PAINTS), *(f"radar_{degrees}" for degrees in car.RAYS_DEG))
ACTIONS = (
    Action("forward"),
    Action("left", turn_rad_s=1.0),
    Action("right", turn_rad_s=-1.0),
    Action("stop", ends_run=True),
)
MOST_TURNS = 100
_WIDEST_VIEW = 36  # while driving. Once the episode is over, the picture has the whole town.
_AIM_RAD = math.radians(10)


class StreetsEnv(gymnasium.Env[Features, np.int64]):
    """Turn at every junction as the signals say, green for left and blue for right, and stop on yellow.

    `tmaze-radar` has one turn. In `grid` a signal comes before each turn, and in `grid-memory` all come at the start.
    `size` is the number of turns, by default 2 to 8.

    Observation: the paint under the car's nose (junctions are red), and seven radar ranges.
    Actions: forward, left, right and stop. The car rolls on while it steers.
    Reward: 1 for stopping on yellow.
    End: on a stop, a crash or leaving the route, and truncated after three times the ticks that the route needs.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self, plan: Plan = "grid", size: int | None = None, scenario: str = "standard", render_mode: str | None = None
    ) -> None:
        most = 1 if plan == "tmaze-radar" else MOST_TURNS
        if size is not None and not 1 <= size <= most:
            raise InputError(f"the size of {plan} is its number of turns, at least 1 and at most {most}, not {size}")
        if scenario not in STREET_SCENARIOS:
            raise InputError(f"{plan} has no scenario {scenario!r}; choose from {', '.join(STREET_SCENARIOS)}")
        self.plan, self.scenario, self.render_mode = plan, scenario, render_mode
        self._turns = (size, size) if size else (min(2, most), min(8, most))
        self.action_space = spaces.Discrete(len(ACTIONS))
        high = np.array([1] * len(PAINTS) + [car.RADAR_RANGE] * len(car.RAYS_DEG), np.float32)
        self.observation_space = spaces.Box(0 * high, high)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        super().reset(seed=seed)
        self._random = rng = random.Random(int(self.np_random.integers(2**62)))
        stretch = 3 if self.scenario == "long-streets" else 1
        self.town = town.build(self.plan, rng.randint(*self._turns), stretch, self.scenario != "start-varied", rng)
        along, left, heading = rng.uniform(-0.4, 0.4), rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2)
        if self.scenario == "signal-varied":
            along = left = heading = 0.0
        self.path = [Pose(*self.town.route[0].point(0.9 + along, left), heading)]
        self._leg, self._over = 0, False
        self._most_ticks = 15 * sum(leg.length for leg in self.town.route)
        return self._observe(), {}

    def step(self, action: np.int64 | int) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        if action == car.STOP:
            self._over = True
            return self._observe(), float(self._paint() == "yellow"), True, False, {"collision": False}
        self.path.append(pose := car.move(self.path[-1], int(action), self._random))
        route = self.town.route
        if self._leg + 1 < len(route) and route[self._leg + 1].locate(*pose[:2])[0] > 0.5:
            self._leg += 1
        along, left = route[self._leg].locate(*pose[:2])
        crashed = car.crashed(self.town, pose)
        self._over = ended = crashed or abs(left) > 0.5 or not -0.5 < along < route[self._leg].length + 0.5
        return self._observe(), 0.0, ended, not ended and len(self.path) > self._most_ticks, {"collision": crashed}

    def expert(self) -> int:
        """Steers for the route's centre line. It has no state, so it can label wherever the car has got to."""
        if self._paint() == "yellow":
            return car.STOP
        x, y, heading, _ = self.path[-1]
        leg, *later = self.town.route[self._leg : self._leg + 2]
        if later and leg.locate(x, y)[0] > leg.length - car.TURN_RADIUS - 0.1:
            leg = later[0]
        wanted = math.atan2(*leg.direction[::-1]) - clamp(1.2 * leg.locate(x, y)[1], 0.5)
        error = math.remainder(wanted - heading, math.tau)
        return car.FORWARD if abs(error) < _AIM_RAD else car.LEFT if error > 0 else car.RIGHT

    def render(self) -> Any:
        from sims.draw.streets import picture

        return picture(self.town, self.path, math.inf if self._over else _WIDEST_VIEW) if self.render_mode else None

    def _paint(self) -> str | None:
        return self.town.paint(*car.nose(self.path[-1]), self.town.route[self._leg])

    def _observe(self) -> Features:
        seen = self._paint()
        return np.array([paint == seen for paint in PAINTS] + car.radar(self.town, self.path[-1]), np.float32)


for _name, _plan in (("TMazeRadar", "tmaze-radar"), ("Grid", "grid"), ("GridMemory", "grid-memory")):
    gymnasium.register(f"memnav/{_name}-v0", f"{__name__}:StreetsEnv", kwargs={"plan": _plan})
