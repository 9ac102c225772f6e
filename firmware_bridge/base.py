"""The base as the rest of the program sees it: dated feedback and a pose in, velocities out."""

import math
from collections.abc import Callable
from typing import Protocol

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki import commands, feedback, odometry
from firmware_bridge.kobuki.feedback import Feedback
from firmware_bridge.kobuki.framing import Deframer
from firmware_bridge.kobuki.odometry import Pose

Clock = Callable[[], float]

_RATED_SPEED_M_S = 0.7
_RATED_TURN_RAD_S = math.pi
_FIRST_PACKET_S = 1.5
_LATE_S = feedback.PERIOD_S * 1.25
# How far each read may move our estimate of the base's clock, which drifts against ours.
_CLOCK_SLIP_S = 0.004


class Link(Protocol):
    def read(self, timeout_s: float) -> bytes:
        """All the bytes that have arrived, waiting up to the timeout for the first."""

    def write(self, frames: bytes, motion_decided_s: float | None = None) -> None:
        """Send whole frames. Those that move the wheels come with the time at which that was decided."""


class Base:
    def __init__(self, link: Link, clock: Clock) -> None:
        """Wait for the base's first packet."""
        self.link = link
        self.pose = Pose()
        self.feedback_s = -math.inf  # when the base made its newest packet, on our clock
        self._clock = clock
        self._deframer = Deframer()
        self._newest: Feedback | None = None
        self._base_time_s = 0.0
        self._offset_s = math.inf
        deadline_s = clock() + _FIRST_PACKET_S
        while not self.poll():
            if clock() > deadline_s:
                raise InputError(
                    "the port is open but no Kobuki packets arrive: the base may be switched off; "
                    "switch it on, and check that --port is the base's port"
                )

    @property
    def feedback(self) -> Feedback:
        assert self._newest is not None
        return self._newest

    @property
    def damaged_frames(self) -> int:
        return self._deframer.damaged

    def poll(self) -> list[Feedback]:
        """The next packets. Returns none as soon as one is overdue."""
        deadline_s = self._clock() + _LATE_S
        packets: list[Feedback] = []
        while not packets and (left_s := deadline_s - self._clock()) > 1e-6:
            packets = [p for p in map(feedback.decode, self._deframer.feed(self.link.read(left_s))) if p]
        for packet in packets:
            if self._newest:
                self._base_time_s += (packet.stamp_ms - self._newest.stamp_ms) % 65536 / 1000
                self.pose = odometry.advance(self.pose, self._newest, packet)
            self._newest = packet
        if packets:
            # Packets are dated by the base's own stamps and the shortest delay seen lately,
            # so one that sat in a buffer is as old when we read it as it really is.
            self._offset_s = min(self._offset_s + _CLOCK_SLIP_S, self._clock() - self._base_time_s)
            self.feedback_s = self._base_time_s + self._offset_s
        return packets

    def drive(self, speed_m_s: float, turn_rad_s: float, decided_s: float) -> None:
        """Send a velocity, within the base's rating: far past it, the firmware keeps the previous speed instead."""
        frame = commands.drive(clamp(speed_m_s, _RATED_SPEED_M_S), clamp(turn_rad_s, _RATED_TURN_RAD_S))
        self.link.write(frame, None if frame == commands.STOP else decided_s)

    def stop(self) -> None:
        self.link.write(commands.SURE_STOP)


def clamp(value: float, limit: float) -> float:
    """The value within ±limit. NaN stays NaN."""
    return limit if value > limit else -limit if value < -limit else value
