"""A simulated clock, serial line and camera for the runtime's own loop. Time passes only while it waits for bytes."""

import math

from firmware_bridge.base import Base
from firmware_bridge.kobuki.feedback import PERIOD_S
from runtime.control.pad import Gamepad
from runtime.control.robot import Robot
from runtime.control.worker import inline
from runtime.vision.calibration import Calibration
from runtime.vision.camera import Frame
from runtime.vision.detector import Detector
from sims.stage import Stage


class Lockstep:
    """Serves as the runtime's `Link`, `Camera` and clock."""

    def __init__(self, stage: Stage, camera_hz: float = 30.0) -> None:
        self.stage = stage
        self.now_s = 0.0
        self.camera_stalled = self.line_stalled = False
        self._camera_hz = camera_hz
        self._frame_s = 0.0
        self._frame: Frame | None = None
        self._unread = b""

    def robot(self, calibration: Calibration, pad: Gamepad | None = None) -> Robot:
        return Robot(Base(self, self.clock), self, Detector(calibration), self.clock, inline, pad)

    def clock(self) -> float:
        return self.now_s

    def wait(self, duration_s: float) -> None:
        """Let time pass, as when the runtime is busy."""
        self.now_s += duration_s
        while self.stage.time_s + PERIOD_S <= self.now_s + 1e-9:
            self._unread += self.stage.advance()
        if not self.camera_stalled:
            self._frame_s = math.floor(self.now_s * self._camera_hz) / self._camera_hz

    def read(self, timeout_s: float) -> bytes:
        if self.line_stalled or not self._unread:
            self.wait(min(timeout_s, self.stage.time_s + PERIOD_S - self.now_s))
        if self.line_stalled:
            return b""
        data, self._unread = self._unread, b""
        return data

    def write(self, frames: bytes, motion_decided_s: float | None = None) -> None:
        self.stage.firmware.receive(frames)

    @property
    def frame_s(self) -> float:
        return self._frame_s

    def newest(self) -> Frame:
        """Only the frames that are asked for are drawn."""
        if self._frame is None or self._frame.time_s != self._frame_s:
            self._frame = Frame(self._frame_s, self.stage.picture())
        return self._frame
