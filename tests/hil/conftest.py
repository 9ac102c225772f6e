"""The base under test: the emulator on a pseudo-terminal, or with --port a real one. The camera is always simulated."""

import math
from contextlib import closing

import pytest

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.framing import Deframer
from firmware_bridge.kobuki.odometry import Pose
from firmware_bridge.link import GuardedLink
from runtime.control.console import Console
from runtime.control.faults import Fault
from runtime.control.robot import connect
from runtime.vision.calibration import BUILT_IN
from sims.live.camera_server import CameraServer
from sims.live.serial_server import SerialServer
from sims.robot.view import View
from sims.scene import Scene
from sims.stage import Stage
from sims.tmaze import maze
from sims.tmaze.choices import Layout

_SHORT_MAZE = 30  # a seed whose start is just over 2 m from the junction


def _may_move(config):
    """The flag counts only when typed: PYTEST_ADDOPTS and settings files cannot give it."""
    typed = config.getoption("allow_motion") and "--allow-motion" in config.invocation_params.args
    return typed or config.getoption("port") is None


@pytest.fixture(scope="session")
def port(pytestconfig):
    """ROBOT_PORT is ignored, so that a plain `pytest` never reaches a real base."""
    if (path := pytestconfig.getoption("port")) is not None:
        yield path
        return
    stage = Stage(Layout(), seed=0)
    stage.body.place(Scene((), ()), Pose())  # an open floor, as the real base has
    with closing(SerialServer(stage)) as server:
        yield server.path


@pytest.fixture(autouse=True)
def brake(pytestconfig, monkeypatch):
    """Without leave to move, a frame that would turn a wheel fails the test and is not sent."""
    write = GuardedLink.write

    def write_if_still(link, frames, motion_decided_s=None):
        if any(blocks.get(0x01, b"")[:2].strip(b"\0") for blocks in Deframer().feed(frames)):
            pytest.fail("a test tried to move the base without --allow-motion")
        write(link, frames, motion_decided_s)

    if not _may_move(pytestconfig):
        monkeypatch.setattr(GuardedLink, "write", write_if_still)


@pytest.fixture
def countdown_s(request):
    """A test that moves asks for this first. It is skipped unless it may."""
    if not _may_move(request.config):
        pytest.skip("it moves the base: clear the floor, and add --allow-motion")
    if request.config.getoption("port") is None:
        return 0.0
    if request.session.testsfailed:
        pytest.skip("it moves the base, and an earlier test failed")
    return 3.0


class ImaginedMaze:
    """A maze that only the camera sees. The base's own odometry says where the robot is in it."""

    def __init__(self):
        self.maze = maze.build(Layout(cue="blue"), _SHORT_MAZE)
        self.base = None
        self._view = View(_SHORT_MAZE)

    @property
    def pose(self):
        x_m, y_m, heading_rad, travelled_m = self.base.pose if self.base else Pose()
        start = self.maze.start
        cos, sin = math.cos(start.heading_rad), math.sin(start.heading_rad)
        x_m, y_m = start.x_m + x_m * cos - y_m * sin, start.y_m + x_m * sin + y_m * cos
        return Pose(x_m, y_m, start.heading_rad + heading_rad, travelled_m)

    def picture(self):
        return self._view.render(self.maze.scene, self.pose)


@pytest.fixture
def world():
    return ImaginedMaze()


@pytest.fixture
def camera(world):
    with closing(CameraServer(world.picture, rate_hz=15.0)) as server:
        yield server.url


@pytest.fixture
def robot(port, camera, world):
    """Connected as `robot-run` connects."""
    try:
        with connect(port, camera, BUILT_IN, use_pad=False) as robot:
            world.base = robot.base
            yield robot
    except InputError as error:
        pytest.exit(str(error), returncode=2)
    if Fault.SIGNAL in robot.alarms:  # The runtime took Ctrl-C for itself, and the next test must not start.
        pytest.exit("interrupted", returncode=2)


@pytest.fixture
def console():
    with closing(Console()) as console:
        yield console
