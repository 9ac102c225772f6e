"""Dead reckoning: distance from the wheel encoders, heading from the gyro."""

import math
from typing import NamedTuple

from firmware_bridge.kobuki.feedback import Feedback

METRES_PER_TICK = 8.5292090497737557e-5


class Pose(NamedTuple):
    """Where the robot is, counted from where it started. x points ahead and y to the left."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0  # counter-clockwise and unwrapped
    travelled_m: float = 0.0

    def moved(self, distance_m: float, turn_rad: float) -> Pose:
        along = self.heading_rad + turn_rad / 2
        return Pose(
            self.x_m + distance_m * math.cos(along),
            self.y_m + distance_m * math.sin(along),
            self.heading_rad + turn_rad,
            self.travelled_m + abs(distance_m),
        )


def _difference(new: int, old: int, period: int) -> int:
    return (new - old + period // 2) % period - period // 2


def advance(pose: Pose, old: Feedback, new: Feedback) -> Pose:
    """The pose after the motion between two packets."""
    ticks = _difference(new.left_ticks, old.left_ticks, 65536) + _difference(new.right_ticks, old.right_ticks, 65536)
    turn_cdeg = _difference(new.heading_cdeg, old.heading_cdeg, 36000)
    return pose.moved(ticks * METRES_PER_TICK / 2, math.radians(turn_cdeg / 100))
