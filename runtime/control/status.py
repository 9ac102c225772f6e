"""The live status line, and what is worth saying after a run."""

import math

from runtime.control.gate import State
from runtime.control.loop import Loop
from runtime.control.robot import Robot
from runtime.episodes.records import Outcome
from runtime.vision.detector import describe


def driving(loop: Loop) -> str:
    gate, tick, robot = loop.gate, loop.tick, loop.robot
    now_s = robot.clock()
    if gate.state is State.COUNTDOWN:
        return f"moving in {max(0, math.ceil(gate.go_s - now_s))} s"
    if gate.state is State.ASKING:
        return f"hold a shoulder button to take over: {loop.doubt}"
    if gate.state is State.HOLDING and not gate.sensors_fresh:
        return (
            f"holding: waiting for the {'camera' if now_s - robot.camera.frame_s > gate.limits.frame_age_s else 'base'}"
        )
    if tick is None or gate.ended:
        return ""
    parts = [
        f"{now_s - gate.go_s:5.1f} s",
        f"{tick.driver}: {tick.action_name(loop.pilot.actions):7}",
        describe(tick.sightings, loop.pilot.signs.marker),
    ]
    if gate.limits.variance is not None:
        parts.append(f"doubt {tick.variance:.2f}/{gate.limits.variance:.2f}")
    return " | ".join([*parts, f"{robot.base.feedback.battery_v} V"])


def lining_up(robot: Robot, marker: str) -> str:
    """Where the marker is, so that the user can point the robot at it."""
    sightings = robot.detect(robot.camera.newest().image)
    for sighting in sightings:
        if sighting.name == marker:
            degrees = round(math.degrees(sighting.bearing_rad))
            side = f"{abs(degrees)}° to the {'left' if degrees > 0 else 'right'}" if degrees else "straight ahead"
            return f"marker {side} | {describe(sightings, marker)}"
    return f"marker not in view | {describe(sightings, marker)}"


def shortfalls(outcome: Outcome) -> list[str]:
    notes = []
    if outcome.repeated_frames > max(2, outcome.ticks / 10):
        rate_hz = (outcome.ticks - outcome.repeated_frames) / outcome.duration_s
        notes.append(
            f"the camera gave only {rate_hz:.1f} new frames a second, so {outcome.repeated_frames} of "
            f"{outcome.ticks} ticks reused one; add light, or lock the exposure with robot-calibrate"
        )
    if outcome.damaged_packets > 2:
        notes.append(f"{outcome.damaged_packets} packets from the base were damaged; run robot-check")
    return notes
