"""Commands to the base, each encoded as one whole frame."""

import math
import struct
from enum import IntEnum

from firmware_bridge.kobuki.framing import frame

_HALF_TRACK_MM = 115
_NEGLIGIBLE = 1e-4
# The outputs command sets every pin at once. Without these bits, a camera or computer on the base's rails loses power.
_POWER_RAILS = 0x00F0


class Led(IntEnum):
    OFF = 0
    RED = 1
    GREEN = 2
    ORANGE = 3


class Tune(IntEnum):
    ON = 0
    OFF = 1
    RECHARGE = 2
    BUTTON = 3
    ERROR = 4
    START = 5
    END = 6


def speed_and_radius(speed_m_s: float, turn_rad_s: float) -> tuple[int, int]:
    """A velocity as the base wants it: the outer wheel's speed in mm/s and the turn's radius in mm.

    Radius 0 means straight on and radius 1 a spin. Anything that is not a finite number means stop.
    """
    if not (math.isfinite(speed_m_s) and math.isfinite(turn_rad_s)):
        return 0, 0
    if abs(turn_rad_s) < _NEGLIGIBLE:
        return _int16(1000 * speed_m_s), 0
    radius = 1000 * speed_m_s / turn_rad_s
    if abs(speed_m_s) < _NEGLIGIBLE or abs(radius) <= 1:
        return _int16(_HALF_TRACK_MM * turn_rad_s), 1
    return _int16((radius + math.copysign(_HALF_TRACK_MM, radius)) * turn_rad_s), _int16(radius)


def _int16(value: float) -> int:
    return int(min(max(value, -32768), 32767))


def drive(speed_m_s: float, turn_rad_s: float) -> bytes:
    return frame({0x01: struct.pack("<hh", *speed_and_radius(speed_m_s, turn_rad_s))})


def beep(pitch_hz: float, duration_ms: int) -> bytes:
    return frame({0x03: struct.pack("<HB", round(1 / (pitch_hz * 2.75e-6)), duration_ms)})


def play(tune: Tune) -> bytes:
    return frame({0x04: bytes((tune,))})


def leds(first: Led, second: Led) -> bytes:
    return frame({0x0C: struct.pack("<H", _POWER_RAILS | first << 8 | second << 10)})


STOP = drive(0, 0)
# The firmware completes a cut frame with whatever comes next. A false length of 119 swallows 12 stops.
SURE_STOP = STOP * 16
REQUEST_VERSIONS = frame({0x09: struct.pack("<H", 0x0B)})
REQUEST_GAINS = frame({0x0E: b"\0"})
