"""The packets that the base streams 50 times a second."""

import struct
from typing import NamedTuple

from firmware_bridge.kobuki.framing import Blocks

PERIOD_S = 0.02
LOW_BATTERY_V = 14.0
DANGEROUS_BATTERY_V = 13.2

_BASIC = struct.Struct("<HBBBHHbbBBBB")
_INERTIAL = struct.Struct("<hh3x")
# Up to firmware 1.1.1 a version was a two-byte code.
_OLD_FIRMWARE = {123: (1, 0, 0), 110: (1, 1, 0), 10100: (1, 1, 0), 111: (1, 1, 1), 10101: (1, 1, 1)}


class Feedback(NamedTuple):
    """One packet, in the base's own units. The stamp and the encoders wrap at 65536."""

    stamp_ms: int
    bumper: int  # 1 right, 2 centre, 4 left
    wheel_drop: int  # 1 right, 2 left
    cliff: int  # as the bumper
    left_ticks: int
    right_ticks: int
    left_pwm: int
    right_pwm: int
    buttons: int  # 1 B0, 2 B1, 4 B2
    charger: int  # 0 when running on the battery
    battery_dv: int
    overcurrent: int  # 1 left, 2 right
    heading_cdeg: int
    turn_cdeg_s: int
    blocks: Blocks  # every block of the frame, by id

    @property
    def battery_v(self) -> float:
        return self.battery_dv / 10

    @property
    def firmware(self) -> tuple[int, int, int] | None:
        """The firmware's version, in the one packet that answers `REQUEST_VERSIONS`."""
        data = self.blocks.get(0x0B, b"")
        if len(data) == 4:
            return data[2], data[1], data[0]
        return _OLD_FIRMWARE.get(int.from_bytes(data, "little"))


def decode(blocks: Blocks) -> Feedback | None:
    """The packet in a frame, or None if it lacks the sensors that every streamed packet has."""
    try:
        return Feedback._make((*_BASIC.unpack(blocks[0x01]), *_INERTIAL.unpack(blocks[0x04]), blocks))
    except KeyError, struct.error:
        return None
