"""Differential-drive physics, with lagging motors, slipping wheels and a drifting gyro."""

import math
import random

from firmware_bridge.kobuki.odometry import Pose
from sims.scene import Scene

RADIUS_M = 0.177
_TRACK_M = 0.23
_TOP_SPEED_M_S = 0.7


class Body:
    def __init__(self, seed: int) -> None:
        self._random = rng = random.Random(seed)
        self._lag_s = rng.uniform(0.02, 0.12)
        slip = rng.uniform(0.0, 0.03)
        self._grip = [1 - slip - rng.uniform(0.0, 0.008) for _ in range(2)]
        self._gyro_scale = rng.uniform(0.99, 1.01)
        self._gyro_drift_rad_s = math.radians(rng.uniform(-0.04, 0.04))
        self.gyro_rad = rng.uniform(-math.pi, math.pi)
        self.gyro_rad_s = 0.0
        self.rolled_m = (rng.uniform(0, 5.6), rng.uniform(0, 5.6))  # what the encoders count
        self.place(Scene((), ()), Pose())

    def place(self, scene: Scene, pose: Pose) -> None:
        """Put the robot down at rest."""
        self.pose = self.start = pose
        self.wheels_m_s = (0.0, 0.0)
        self.bumper = 0
        self.touched = False
        self.most_turned_rad = 0.0
        self._solids = scene.solids
        self._clear_until_m = -math.inf

    @property
    def at_rest(self) -> bool:
        return max(map(abs, self.wheels_m_s)) < 0.005

    def step(self, targets_m_s: tuple[float, float], dt_s: float) -> None:
        follow = 1 - math.exp(-dt_s / self._lag_s)
        left, right = self.wheels_m_s
        left += follow * (min(max(targets_m_s[0], -_TOP_SPEED_M_S), _TOP_SPEED_M_S) - left)
        right += follow * (min(max(targets_m_s[1], -_TOP_SPEED_M_S), _TOP_SPEED_M_S) - right)
        self.wheels_m_s = left, right
        self.rolled_m = self.rolled_m[0] + left * dt_s, self.rolled_m[1] + right * dt_s
        left *= self._grip[0] + 0.02 * (self._random.random() - 0.5)
        right *= self._grip[1] + 0.02 * (self._random.random() - 0.5)
        turn_rad_s = (right - left) / _TRACK_M
        pose = self.pose.moved((left + right) / 2 * dt_s, turn_rad_s * dt_s)
        if pose.travelled_m >= self._clear_until_m and self._collides(pose):
            pose = self.pose.moved(0.0, turn_rad_s * dt_s)
        self.pose = pose
        self.most_turned_rad = max(self.most_turned_rad, abs(pose.heading_rad - self.start.heading_rad))
        self.gyro_rad_s = turn_rad_s * self._gyro_scale + self._gyro_drift_rad_s
        self.gyro_rad += self.gyro_rad_s * dt_s

    def _collides(self, pose: Pose) -> bool:
        here = pose.x_m, pose.y_m
        nearest = min((solid.nearest(*here) for solid in self._solids), key=lambda p: math.dist(p, here), default=None)
        gap_m = math.dist(nearest, here) - RADIUS_M if nearest else math.inf
        # Nothing can be touched before the robot has covered the gap.
        self._clear_until_m = pose.travelled_m + gap_m - 0.002
        if nearest is None or gap_m > 0.002:
            self.bumper = 0
        elif gap_m <= 0:
            self.touched = True
            angle = math.atan2(nearest[1] - here[1], nearest[0] - here[0]) - pose.heading_rad
            degrees = math.degrees(math.remainder(angle, math.tau))
            self.bumper = 0 if abs(degrees) > 90 else 4 if degrees > 30 else 1 if degrees < -30 else 2
        return gap_m <= 0
