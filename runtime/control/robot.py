"""The devices and the clock that the loop is given. It never learns whether they are real."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from firmware_bridge.base import Base, Clock
from firmware_bridge.errors import CableError, GuardianError, InputError
from firmware_bridge.kobuki.feedback import DANGEROUS_BATTERY_V, Feedback
from firmware_bridge.link import GuardedLink
from runtime.control.faults import REASONS, Fault
from runtime.control.pad import Gamepad
from runtime.control.pilot import Detect
from runtime.control.worker import ThreadWorker, Worker
from runtime.vision.calibration import Calibration
from runtime.vision.camera import Camera, CaptureCamera
from runtime.vision.detector import Detector

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE)


@dataclass
class Robot:
    base: Base
    camera: Camera
    detect: Detect
    clock: Clock
    worker: Worker
    pad: Gamepad | None = None
    alarms: dict[Fault, str] = field(default_factory=dict)  # faults that outlast an episode, with their details

    def poll(self) -> list[Feedback]:
        try:
            return self.base.poll()
        except CableError:
            self.alarms[Fault.CABLE] = ""
        except GuardianError:
            self.alarms[Fault.GUARDIAN] = ""
        return []

    def unfit(self) -> str | None:
        """Why the robot must not start, if it must not."""
        feedback = self.base.feedback
        if feedback.charger:
            return REASONS[Fault.CHARGER]
        if feedback.battery_v <= DANGEROUS_BATTERY_V:
            return f"{REASONS[Fault.BATTERY]} ({feedback.battery_v} V)"
        return None


@contextmanager
def connect(port: str | None, camera: str, calibration: Calibration, use_pad: bool) -> Iterator[Robot]:
    """The real devices. Every way out stops the wheels first."""
    with ExitStack() as later, closing(GuardedLink(port)) as link:
        # The pad comes first: it sets environment variables, which crashes a camera thread that is reading them.
        pad = later.enter_context(closing(Gamepad())) if use_pad else None
        capture = later.enter_context(closing(CaptureCamera(camera, calibration.camera)))
        try:
            base = Base(link, time.monotonic)
        except CableError as error:
            raise InputError(f"{error}; check the base's USB cable and --port") from error
        capture.wait()
        robot = Robot(base, capture, Detector(calibration), time.monotonic, ThreadWorker(), pad)

        def raise_alarm(number: int, _: object) -> None:
            robot.alarms[Fault.SIGNAL] = signal.Signals(number).name

        for number in _SIGNALS:
            later.callback(signal.signal, number, signal.signal(number, raise_alarm))
        for number in _CRASHES:  # pygame's handler would tidy up first, with the wheels still turning.
            signal.signal(number, signal.SIG_DFL)
        robot.detect(capture.newest().image)  # OpenCV's first call is slow.
        robot.poll()  # Catch up with what arrived meanwhile.
        yield robot
