"""A scripted demonstrator with a person's habits: it idles, reacts late, halts around turns and corrects its line."""

import math
import random
from collections import deque

from firmware_bridge.base import clamp
from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import FINISH, FORWARD, LEFT, PAUSE, RIGHT
from runtime.control.observer import TURN_RAD

_TURNS = (LEFT, RIGHT)


class Demonstrator:
    """Sees the true pose, and can start from any. Call `act` ten times a second."""

    def __init__(self, side: int, seed: int) -> None:
        self._side = side
        self._random = rng = random.Random(f"demonstrator {seed}")
        self._turn_at_m = rng.uniform(-0.2, -0.08)
        self._finish_at_m = rng.uniform(0.9, 1.0)
        self._queue = deque([PAUSE] * rng.randint(0, 20))
        self._doing = PAUSE
        self._steady_ticks = 0

    def act(self, pose: Pose) -> int:
        if not self._queue:
            self._queue.extend(self._plan(pose))
        return self._queue.popleft()

    def _plan(self, pose: Pose) -> list[int]:
        rng, doing = self._random, self._doing
        self._doing = wanted = self._intent(pose)
        if wanted != doing and doing != PAUSE:
            self._steady_ticks = 0
            late = rng.randint(0, 1 if doing in _TURNS else 4)
            return [doing] * late + [PAUSE] * rng.choice((0, rng.randint(1, 8))) + [wanted]
        self._steady_ticks += 1
        if wanted == FORWARD and self._steady_ticks > 12:
            off_line_m = -self._side * pose.x_m if self._in_junction(pose) else pose.y_m
            error = self._heading_error(pose) - clamp(0.4 * off_line_m, 0.15)
            if abs(error) > 0.11 or rng.random() < 0.01:
                self._steady_ticks = 0
                return [LEFT if error > 0 else RIGHT] * 2
            if rng.random() < 0.01:
                return [PAUSE] * rng.randint(2, 10)
        return [wanted]

    def _intent(self, pose: Pose) -> int:
        if pose.y_m * self._side >= self._finish_at_m:
            return FINISH
        error = self._heading_error(pose)
        if self._doing in _TURNS:
            return self._doing if error * (1 if self._doing == LEFT else -1) > math.radians(6) else FORWARD
        return FORWARD if abs(error) < TURN_RAD else LEFT if error > 0 else RIGHT

    def _in_junction(self, pose: Pose) -> bool:
        if pose.x_m >= self._turn_at_m:
            self._turn_at_m = -math.inf
        return self._turn_at_m == -math.inf

    def _heading_error(self, pose: Pose) -> float:
        return (self._side * math.pi / 2 if self._in_junction(pose) else 0.0) - pose.heading_rad
