"""Sending a log's motor commands to a base again, and comparing where it goes."""

import bisect
import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firmware_bridge.errors import InputError
from firmware_bridge.guardian import DEADLINE_S
from firmware_bridge.kobuki.feedback import PERIOD_S
from firmware_bridge.kobuki.odometry import Pose
from runtime.control import status
from runtime.control.actuator import FINISH, PAUSE
from runtime.control.console import Console
from runtime.control.gate import STILL, Limits, State, Velocity
from runtime.control.loop import Loop
from runtime.control.pilot import Pilot
from runtime.control.robot import Robot
from runtime.episodes.reader import Episode
from runtime.episodes.records import Outcome, Tick
from runtime.episodes.replay import Check, Difference
from runtime.vision.calibration import BUILT_IN
from runtime.vision.camera import Frame

# Nothing steers during a playback, so wheel slip adds up with distance.
POSITION_TOLERANCE_M, POSITION_TOLERANCE = 0.1, 0.05
HEADING_TOLERANCE_RAD, HEADING_TOLERANCE_RAD_M = math.radians(8), math.radians(2)

_LONGEST_STRIDE_S = 0.12  # A longer gap between ticks means that the gate held the robot.


class Command(NamedTuple):
    """A velocity that holds until the next command. The last one only marks the end."""

    time_s: float
    velocity: Velocity


class Playback(Pilot):
    """Asks for given velocities, one for each feedback packet. Its time stands still while the gate holds the robot."""

    def __init__(self, commands: Sequence[Command]) -> None:
        super().__init__(None, BUILT_IN, lambda _: [])
        self.rate_hz = 1 / PERIOD_S
        self.commands = commands
        self.played_s = 0.0
        self.track: list[tuple[float, Pose]] = []  # by the time played
        self._now_s = math.inf

    def tick(self, now_s: float, pose: Pose, frame: Frame, pad_action: int | None) -> Tick:
        self.played_s += min(max(0.0, now_s - self._now_s), _LONGEST_STRIDE_S)
        self._now_s = now_s
        self.track.append((self.played_s, pose))
        # The nearest command, or jitter would repeat one and skip the next.
        due = bisect.bisect(self.commands, self.played_s + PERIOD_S / 2, key=lambda command: command.time_s)
        ended = due == len(self.commands)
        speed_m_s, turn_rad_s = STILL if ended or not due else self.commands[due - 1].velocity
        action = FINISH if ended else PAUSE
        return Tick(len(self.track) - 1, now_s, frame.time_s, pose, [], [], "nobody", action, speed_m_s, turn_rad_s)


class Odometry(NamedTuple):
    check: Check
    largest_gap_m: float
    largest_gap_deg: float


def commands_in(episode: Episode) -> list[Command]:
    """What was sent to the wheels, timed from the end of the countdown, up to the first gap in the log."""
    commands = [Command(step.inputs.now_s - episode.go_s, (step.speed_m_s, step.turn_rad_s)) for step in episode.steps]
    # Across a freeze, or records lost to a slow disk, nobody knows what the wheels did.
    gaps = (index for index, (a, b) in enumerate(pairwise(commands), 1) if b.time_s - a.time_s > DEADLINE_S)
    commands = commands[: next(gaps, None)]
    if all(command.velocity == STILL for command in commands):
        raise InputError(f"the wheels never moved in {episode.path}; choose another episode, or drop --drive")
    return commands


def play(robot: Robot, playback: Playback, countdown_s: float, console: Console) -> Outcome:
    """Drive through the usual loop and gate, under this program's speed limits and never the file's."""
    if reason := robot.unfit():
        raise InputError(f"refusing to start: {reason}")
    # The commands end by themselves, and the gate ends a long hold.
    loop = Loop(robot, playback, Limits(countdown_s, time_s=math.inf, distance_m=math.inf), robot.clock())
    console.status = partial(_status, loop, playback)
    outcome = loop.run()
    console.status = str
    return outcome


def _status(loop: Loop, playback: Playback) -> str:
    if loop.gate.state is State.DRIVING:
        return f"replaying: {playback.played_s:.0f} of {playback.commands[-1].time_s:.0f} s"
    return status.driving(loop) if loop.gate.state in (State.COUNTDOWN, State.HOLDING) else ""


def compare(episode: Episode, playback: Playback) -> Odometry:
    """Each logged pose against the pose at the same moment of the playback, as far as that went."""
    track = playback.track or [(-math.inf, Pose())]
    ticks = [tick for tick in episode.ticks if tick.time_s - episode.go_s <= track[-1][0]]
    times_s, played_s = [tick.time_s - episode.go_s for tick in ticks], [time_s for time_s, _ in track]
    columns = (np.interp(times_s, played_s, column).tolist() for column in zip(*(p for _, p in track), strict=True))
    results: list[Difference | None] = []
    largest_m = largest_rad = 0.0
    for tick, now in zip(ticks, map(Pose._make, zip(*columns, strict=True)), strict=True):
        was = tick.pose
        gap_m, gap_rad = math.dist(was[:2], now[:2]), abs(was.heading_rad - now.heading_rad)
        largest_m, largest_rad = max(largest_m, gap_m), max(largest_rad, gap_rad)
        near = (
            gap_m <= POSITION_TOLERANCE_M + POSITION_TOLERANCE * was.travelled_m
            and gap_rad <= HEADING_TOLERANCE_RAD + HEADING_TOLERANCE_RAD_M * was.travelled_m
        )
        results.append(None if near else Difference("odometry", tick.index, _describe(was), _describe(now)))
    return Odometry(Check.of("odometry", "ticks", results), largest_m, math.degrees(largest_rad))


def _describe(pose: Pose) -> str:
    return f"({pose.x_m:.2f}, {pose.y_m:.2f}) m facing {math.degrees(pose.heading_rad):.0f}°"
