"""The car: it rolls on continuously, steers imprecisely, and senses by radar and by the colour under its nose."""

import math
import random

from firmware_bridge.kobuki.odometry import Pose
from sims.streets.town import Town

FORWARD, LEFT, RIGHT, STOP = range(4)
RAYS_DEG = (90, 55, 25, 0, -25, -55, -90)
RADAR_RANGE = 3.0
HALF_SIZE, NOSE = 0.13, 0.3
# For each tick.
_SPEED, _STEERING_SPEED, _STEERING_RAD = 0.2, 0.1, math.radians(15)
TURN_RADIUS = _STEERING_SPEED / _STEERING_RAD


def move(pose: Pose, action: int, rng: random.Random) -> Pose:
    side = (action == LEFT) - (action == RIGHT)
    distance = (_STEERING_SPEED if side else _SPEED) * rng.uniform(0.95, 1.05)
    return pose.moved(distance, side * _STEERING_RAD * rng.uniform(0.9, 1.1) + rng.gauss(0, 0.005))


def crashed(town: Town, pose: Pose) -> bool:
    reach = (-HALF_SIZE, HALF_SIZE)
    return not all(town.is_road(round(pose.x_m + dx), round(pose.y_m + dy)) for dx in reach for dy in reach)


def radar(town: Town, pose: Pose) -> list[float]:
    x, y, heading, _ = pose
    return [town.range(x, y, heading + math.radians(degrees), RADAR_RANGE) for degrees in RAYS_DEG]


def nose(pose: Pose) -> tuple[float, float]:
    return pose.moved(NOSE, 0.0)[:2]
