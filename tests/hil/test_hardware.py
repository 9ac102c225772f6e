"""One suite for the emulated base and a real one. The tests that leave it standing come first."""

import math
import subprocess
import sys
from itertools import pairwise

import pytest

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki import commands
from firmware_bridge.kobuki.feedback import PERIOD_S
from firmware_bridge.kobuki.odometry import METRES_PER_TICK
from firmware_bridge.link import GuardedLink
from runtime.control import faults
from runtime.control.gate import STILL, Limits
from runtime.control.session import Session
from runtime.episodes import playback, reader, replay
from runtime.episodes.playback import Command, Playback
from runtime.vision.calibration import BUILT_IN

pytestmark = pytest.mark.hil

HALF_TRACK_M = 0.115


def listen(robot, count):
    """The next packets, while the base is told to stand."""
    packets = []
    for _ in range(20 * count):
        robot.base.drive(*STILL, robot.clock())
        packets += robot.poll()
        if len(packets) >= count:
            return packets
    pytest.fail(f"the base sent only {len(packets)} packets")


def rolled_m(before, after):
    """By the left and the right wheel."""
    changes = after.left_ticks - before.left_ticks, after.right_ticks - before.right_ticks
    return [((change + 32768) % 65536 - 32768) * METRES_PER_TICK for change in changes]


def test_the_base_streams_whole_packets_fifty_times_a_second_by_its_own_clock(robot):
    damaged = robot.base.damaged_frames
    periods_ms = [(b.stamp_ms - a.stamp_ms) % 65536 for a, b in pairwise(listen(robot, 25))]
    assert sum(periods_ms) / len(periods_ms) == pytest.approx(1000 * PERIOD_S, rel=0.1)
    assert robot.base.damaged_frames == damaged


def test_the_base_answers_a_request_sent_through_the_guardian(robot):
    listen(robot, 5)  # The versions also come unasked, once after power-up.
    robot.base.link.write(commands.REQUEST_VERSIONS)
    assert any(packet.firmware for packet in listen(robot, 25))


def test_the_base_is_fit_to_drive_and_its_odometry_rests(robot):
    listen(robot, 5)
    before, packets = robot.base.pose, listen(robot, 20)
    assert robot.unfit() is None
    assert [fault.name for fault in faults.Fault if fault & faults.reported(packets)] == []
    assert robot.base.pose == pytest.approx(before, abs=0.01)


def test_no_second_program_gets_the_port(robot, port):
    with pytest.raises(InputError, match="another program"):
        GuardedLink(port)


def test_a_dry_run_sees_the_simulated_signs_and_its_log_replays(robot, console, policy, tmp_path):
    session = Session(robot, console, BUILT_IN, Limits(countdown_s=0, time_s=1.5), tmp_path, policy, dry_run=True)
    result = session.run_once()
    assert result.outcome.fault == "time_limit", result.outcome.reason
    episode = reader.read(result.log)
    assert {sighting.name for sighting in episode.ticks[-1].sightings} == {"red", "blue"}
    assert episode.ticks[-1].speed_m_s > 0 and robot.base.pose.travelled_m < 0.01
    assert replay.first_difference(replay.replay(episode)) is None


def test_the_policy_drives_the_base_through_a_simulated_maze(countdown_s, robot, console, world, policy, tmp_path):
    limits = Limits(countdown_s, time_s=40, distance_m=3.6)
    result = Session(robot, console, BUILT_IN, limits, tmp_path, policy).run_once()
    assert result.outcome.outcome == "finished", result.outcome.reason
    assert world.pose.y_m * world.maze.side >= 0.7 and abs(world.pose.x_m) < 0.42


@pytest.mark.parametrize("velocity", [(0.2, 0.0), (0.0, 0.8), (0.0, -0.8)], ids=["forward", "left", "right"])
def test_wheels_and_gyro_follow_a_command(countdown_s, robot, console, velocity):
    before, pilot = robot.base.feedback, Playback([Command(0.0, velocity), Command(0.8, STILL)])
    outcome = playback.play(robot, pilot, countdown_s, console)
    assert outcome.outcome == "finished", outcome.reason
    left_m, right_m = rolled_m(before, robot.base.feedback)
    pose = robot.base.pose
    assert pose.x_m == pytest.approx(0.8 * velocity[0], abs=0.06)
    assert pose.heading_rad == pytest.approx(0.8 * velocity[1], abs=0.25)
    assert pose.heading_rad == pytest.approx((right_m - left_m) / (2 * HALF_TRACK_M), abs=math.radians(6))


def test_the_wheels_stop_when_the_program_is_killed(countdown_s, port, camera, request):
    script = f"""
import os
from runtime.control.console import Console
from runtime.control.robot import connect
from runtime.episodes.playback import Command, Playback, play
from runtime.vision.calibration import BUILT_IN

class Doomed(Playback):
    def tick(self, now_s, pose, *others):
        if pose.heading_rad > 0.2:
            os.kill(os.getpid(), 9)
        return super().tick(now_s, pose, *others)

with connect({port!r}, {camera!r}, BUILT_IN, False) as robot:
    print(robot.base.feedback.heading_cdeg, flush=True)
    print(play(robot, Doomed([Command(0, (0, 1.0)), Command(2, (0, 0))]), {countdown_s}, Console()))
"""
    killed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert killed.returncode == -9, killed.stdout + killed.stderr
    robot = request.getfixturevalue("robot")
    for _ in range(75):  # Only listening: left to itself, the firmware would spin on for 3 s.
        robot.poll()
    assert 10 < (robot.base.feedback.heading_cdeg - int(killed.stdout)) % 36000 / 100 < 50
