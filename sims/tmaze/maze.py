"""One T-maze. The junction's centre is the origin, the robot starts at negative x, and left is positive y."""

import math
import random
from dataclasses import dataclass

from firmware_bridge.kobuki.odometry import Pose
from sims.robot.body import Body
from sims.scene import PALETTE, Card, Scene, Segment
from sims.tmaze.choices import Layout

HALF_WIDTH_M = 0.6
ARM_M = 1.8
GOAL_M = 0.7


@dataclass(frozen=True)
class Maze:
    scene: Scene
    start: Pose
    side: int  # +1 when the left arm is correct, −1 for the right, 0 when the cues name neither
    cue: str

    def solved_by(self, body: Body) -> bool:
        return body.at_rest and not body.touched and body.pose.y_m * self.side >= GOAL_M


def place(pose: Pose) -> str:
    if abs(pose.y_m) >= GOAL_M:
        return "left arm" if pose.y_m > 0 else "right arm"
    return "corridor" if pose.x_m < -HALF_WIDTH_M else "junction"


def build(layout: Layout, seed: int, room: int | None = None) -> Maze:
    """Mazes in one `room` use the same cards."""
    rng = random.Random(f"maze {seed}")
    scenario, (marker, left, right) = layout.scenario, layout.colours
    distance_m = 3.0 if scenario == "cue-varied" else rng.uniform(2.0, 4.0) * (2 if scenario == "long-corridor" else 1)
    start = Pose(-distance_m, rng.uniform(-0.1, 0.1), math.radians(rng.uniform(-3, 3)))
    side = 1 if layout.cue in (left, "left") or (layout.cue is None and seed % 2 == 0) else -1

    def card(name: str, x_m: float, y_m: float, shown_m: tuple[float, float] = (0.0, math.inf)) -> Card:
        mix = random.Random(f"{name} {seed if room is None else room}").random()
        blue, green, red = (round(dull + mix * (bright - dull)) for dull, bright in zip(*PALETTE[name], strict=True))
        return Card(name, Segment((x_m, y_m - 0.1), (x_m, y_m + 0.1)), (blue, green, red), shown_m)

    cards = [] if scenario == "no-marker" else [card(marker, HALF_WIDTH_M - 0.002, 0.0)]
    names = {"no-cue": [], "both-cues": [left, right]}.get(scenario, [left if side > 0 else right])
    for name, y_m in zip(names, rng.sample((0.5, -0.5), 2), strict=False):
        x_m = -0.8 if scenario == "start-varied" else rng.uniform(1.2 - distance_m, -0.8)
        cards.append(card(name, x_m, y_m, (0.1, 0.15) if scenario == "brief-cue" else (0.0, math.inf)))
    w, back = HALF_WIDTH_M, -distance_m - 0.6
    corners = [(back, -w), (-w, -w), (-w, -ARM_M), (w, -ARM_M), (w, ARM_M), (-w, ARM_M), (-w, w), (back, w)]
    walls = tuple(map(Segment, corners, corners[1:] + corners[:1], strict=True))
    return Maze(Scene(walls, tuple(cards)), start, side if len(names) == 1 else 0, " and ".join(names) or "none")
