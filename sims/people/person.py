"""A scripted user with a gamepad, who watches the robot and its LEDs and nothing inside the program."""

import math
from collections.abc import Callable, Generator
from itertools import repeat

from firmware_bridge.kobuki.commands import Led
from runtime.control.actuator import PAUSE
from sims.people.controls import Controls
from sims.stage import Stage
from sims.tmaze.demonstrator import Demonstrator

_JUDGING, _ASKING = (Led.OFF, Led.ORANGE), (Led.ORANGE, Led.RED)
_PACKETS_PER_LOOK = 5

_Script = Generator[Controls]


class Person:
    """Starts each run and judges it. As `demonstrator` it also drives; as `supervisor`, when the policy goes wrong."""

    def __init__(
        self, stage: Stage, role: str, show: Callable[[Controls], None], wrong_turn: int | None = None
    ) -> None:
        self._stage, self._role, self._show, self._wrong_turn = stage, role, show, wrong_turn
        self._packets = self._runs = 0
        self._script = self._live()
        stage.watchers.append(self._look)

    def _look(self) -> None:
        self._packets += 1
        if self._packets % _PACKETS_PER_LOOK == 0:
            self._show(next(self._script))

    def _live(self) -> _Script:
        stage = self._stage
        while True:
            yield Controls()
            if stage.ready:
                yield from self._press("start")
            elif stage.firmware.leds == _JUDGING:
                # A demonstrator does not notice its own wrong turn.
                good = not stage.body.touched if self._role == "demonstrator" else stage.maze.solved_by(stage.body)
                yield from self._press("yes" if good else "no")
            elif stage.firmware.leds[0] == Led.GREEN:
                self._runs += 1
                yield from self._attend_run()

    def _press(self, button: str) -> _Script:
        yield from repeat(Controls(), 5)
        yield from repeat(Controls.pressing(button), 2)

    def _attend_run(self) -> _Script:
        stage = self._stage
        side = (stage.maze.side or 1) * (-1 if self._runs == self._wrong_turn else 1)
        while self._running() and not (
            self._role == "demonstrator" or (self._role == "supervisor" and self._astray(side))
        ):
            yield Controls()
        demonstrator = Demonstrator(side, stage.seed)
        if self._running():
            yield Controls.driving(PAUSE)
        while self._running():
            yield Controls.driving(demonstrator.act(stage.body.pose))

    def _running(self) -> bool:
        return self._stage.firmware.leds[0] in (Led.GREEN, Led.ORANGE)

    def _astray(self, side: int) -> bool:
        x_m, y_m, heading_rad, _ = self._stage.body.pose
        turned_deg = math.degrees(heading_rad) * side
        return (
            self._stage.firmware.leds == _ASKING
            or not -25 < turned_deg < 120
            or x_m > 0.25
            or (x_m < -0.35 and turned_deg > 25)
            or y_m * side > 1.4
        )
