"""The emulated robot in its maze, trial after trial. Both the real-time and the lockstep simulators step it."""

import math
import random
from collections import deque
from collections.abc import Callable
from typing import Any

from cv2.typing import MatLike

from firmware_bridge.kobuki.commands import Led
from firmware_bridge.kobuki.feedback import PERIOD_S
from sims.robot.body import Body
from sims.robot.firmware import Firmware
from sims.robot.view import View
from sims.tmaze import maze
from sims.tmaze.choices import Layout

READY = (Led.OFF, Led.GREEN)
_LIFT_S = 0.4


class Stage:
    """When the LEDs ask for a new run, the robot is carried to the start of the next seed's maze."""

    def __init__(self, layout: Layout, seed: int, room: int | None = None) -> None:
        rng = random.Random(f"stage {seed}")
        self.layout, self.seed = layout, seed
        self.room = seed if room is None else room
        self.time_s = 0.0
        self.body = Body(seed)
        self.firmware = Firmware(self.body, rng.randrange(65536))
        self.watchers: list[Callable[[], None]] = []  # called before each packet
        self.earlier: list[dict[str, Any]] = []
        self._view = View(self.room)
        self._delay_packets = rng.randint(1, 6)
        self._put_down_s = math.inf
        self._has_run = False
        self._build()

    def _build(self) -> None:
        self.maze = maze.build(self.layout, self.seed, self.room)
        self.body.place(self.maze.scene, self.maze.start)
        self.path = [self.maze.start]
        self._filmed = deque([self.maze.start], maxlen=self._delay_packets)

    @property
    def ready(self) -> bool:
        return self.firmware.leds == READY and not self._has_run and self._put_down_s == math.inf

    def advance(self) -> bytes:
        """Run for one feedback period, and return its packet."""
        self.time_s += PERIOD_S
        self._carry_back()
        for watch in self.watchers:
            watch()
        packet = self.firmware.advance()
        pose = self.body.pose
        self._filmed.append(pose)
        if pose.travelled_m - self.path[-1].travelled_m > 0.02:
            self.path.append(pose)
        return packet

    def _carry_back(self) -> None:
        leds = self.firmware.leds
        if leds[0] != Led.OFF:
            self._has_run = True
        elif leds == READY and self._has_run and self.body.at_rest:
            self.earlier.append(self.result())
            self._has_run, self._put_down_s = False, self.time_s + _LIFT_S
            self.firmware.switches.wheel_drop = 3
        if self.time_s >= self._put_down_s:
            self._put_down_s, self.firmware.switches.wheel_drop = math.inf, 0
            self.body.gyro_rad -= self.body.pose.heading_rad
            self.seed += 1
            self._build()

    def picture(self) -> MatLike:
        return self._view.render(self.maze.scene, self._filmed[0])

    def coast(self) -> None:
        """Run on until the wheels stand, which takes 3 s if nobody stopped them."""
        self.watchers.clear()
        while self.firmware.targets_mm_s != (0, 0) or not self.body.at_rest:
            self.advance()

    def result(self) -> dict[str, Any]:
        """Where the robot really is."""
        pose = self.body.pose
        return {
            "seed": self.seed,
            "cue": self.maze.cue,
            "success": self.maze.solved_by(self.body),
            "place": maze.place(pose),
            "collision": self.body.touched,
            "x_m": round(pose.x_m, 3),
            "y_m": round(pose.y_m, 3),
            "heading_deg": round(math.degrees(pose.heading_rad), 1),
            "travelled_m": round(pose.travelled_m, 3),
            "most_turned_deg": round(math.degrees(self.body.most_turned_rad), 1),
        }

    def results(self) -> list[dict[str, Any]]:
        return self.earlier + ([self.result()] if self._has_run or not self.earlier else [])
