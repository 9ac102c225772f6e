"""The T-maze as a Gymnasium environment. It uses the runtime's own observer, actuator and acceleration limits."""

import random
from collections import deque
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from firmware_bridge.kobuki.commands import speed_and_radius
from firmware_bridge.kobuki.feedback import PERIOD_S
from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import ACTIONS, FINISH, PAUSE, RATE_HZ, Actuator
from runtime.control.gate import STILL, Limits, Velocity, ramp
from runtime.control.observer import Observer
from runtime.policy.spec import Signs
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Detector
from sims.robot import view
from sims.robot.body import Body
from sims.robot.firmware import wheel_targets
from sims.tmaze import maze
from sims.tmaze.choices import Layout
from sims.tmaze.demonstrator import Demonstrator

Features = NDArray[np.float32]
WAIT = len(ACTIONS)  # the demonstrator's pause, which is no policy's action


class TMazeEnv(gymnasium.Env[Features, np.int64]):
    """Drive up a corridor past a cue, and turn into the arm that it named.

    Observation: `features`, as on the robot. With `camera=True` they come from rendered pictures.
    Actions: forward, left, right, finish and wait, ten a second.
    Reward: 1 for finishing at rest in the correct arm with nothing touched.
    End: on finish or a touch, and truncated after `max_steps`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE_HZ}  # noqa: RUF012

    def __init__(
        self, scenario: str = "standard", camera: bool = False, max_steps: int = 600, render_mode: str | None = None
    ) -> None:
        self.layout = Layout(scenario)
        self.signs = Signs(self.layout.colours, self.layout.colours[0])
        self.features = self.signs.features
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(WAIT + 1)
        low, high = np.array([[0, 0, 0, 0, -1e4, 0], [100, 1, 1, 1, 1e4, 1e4]], np.float32)
        self.observation_space = spaces.Box(low, high)
        self._detect = Detector(BUILT_IN) if camera else None
        self._max_steps = max_steps
        self._limits = Limits()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**62)) if seed is None else seed
        self.maze = maze.build(self.layout, seed)
        self.body = Body(seed)
        self.body.place(self.maze.scene, self.maze.start)
        self.path = [self.maze.start]
        self._view = view.View(seed) if self._detect else None
        self._demonstrator = Demonstrator(self.maze.side or 1, seed)
        self._observer, self._actuator = Observer(self.signs), Actuator(ACTIONS)
        self._filmed = deque([self.maze.start], maxlen=random.Random(seed).randint(1, 6))  # the camera's delay
        self._velocity, self._odometry = STILL, Pose()
        self._steps, self._time_s = 0, 0.0
        while (features := self._observe()) is None:
            self._time_s += 1 / RATE_HZ
        return features, {}

    def expert(self) -> int:
        """The scripted demonstrator's next action."""
        action = self._demonstrator.act(self.body.pose)
        return WAIT if action == PAUSE else action

    def step(self, action: np.int64 | int) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        wanted = self._actuator.velocity(PAUSE if action == WAIT else int(action), self._odometry.heading_rad)
        self._drive(wanted)
        while action == FINISH and not self.body.at_rest:
            self._drive(wanted)
        self._steps += 1
        self.path.append(self.body.pose)
        success = bool(action == FINISH) and self.maze.solved_by(self.body)
        ended = bool(action == FINISH) or self.body.touched
        features = self._observe()
        assert features is not None
        info = {"success": success, "collision": self.body.touched}
        return features, float(success), ended, not ended and self._steps >= self._max_steps, info

    def render(self) -> Any:
        from sims.draw.top_view import picture

        return picture(self.maze.scene, self.path) if self.render_mode else None

    def _drive(self, wanted: Velocity) -> None:
        body = self.body
        rolled_m, gyro_rad = sum(body.rolled_m), body.gyro_rad
        for _ in range(round(1 / RATE_HZ / PERIOD_S)):
            self._velocity = ramp(self._velocity, wanted, PERIOD_S, self._limits)
            left, right = wheel_targets(*speed_and_radius(*self._velocity))
            body.step((left / 1000, right / 1000), PERIOD_S)
            self._filmed.append(body.pose)
        self._odometry = self._odometry.moved((sum(body.rolled_m) - rolled_m) / 2, body.gyro_rad - gyro_rad)
        self._time_s += 1 / RATE_HZ

    def _observe(self) -> Features | None:
        scene, pose = self.maze.scene, self._filmed[0]
        seen = (
            self._detect(self._view.render(scene, pose)) if self._detect and self._view else view.sightings(scene, pose)
        )
        features = self._observer.observe(self._time_s, self._odometry, self._time_s, seen)
        return None if features is None else np.array(features, np.float32)


gymnasium.register("memnav/TMaze-v0", f"{__name__}:TMazeEnv")
