"""Kobuki firmware 1.2.0, byte for byte and with its quirks. It parses by itself, so it can catch the codec out."""

import math
import struct
from dataclasses import dataclass

from firmware_bridge.kobuki import framing
from firmware_bridge.kobuki.odometry import METRES_PER_TICK
from sims.robot.body import Body

SILENCE_S = 3.005
_HALF_TRACK_MM = 123  # The maker's driver assumes 115.
_COMMAND_SIZES = {0x01: 4, 0x03: 3, 0x04: 1, 0x09: 2, 0x0C: 2, 0x0D: 13, 0x0E: 1}
_EXTRAS = {0x01: (0x0A, bytes((4, 0, 1, 0))), 0x02: (0x0B, bytes((0, 2, 1, 0))), 0x08: (0x13, b"memnav-sim-1")}
_CLIFF_ADC = struct.pack("<3H", 1780, 1990, 1690)
_INPUTS = struct.pack("<8H", 0, 4095, 4095, 4095, 4095, 4080, 0, 0)


def wheel_targets(speed: int, radius: int) -> tuple[int, int]:
    """Left and right, in mm/s."""
    if radius == 0:
        return speed, speed
    if abs(radius) == 1:
        return -speed * radius, speed * radius
    inner = int(speed * (abs(radius) - _HALF_TRACK_MM) / (abs(radius) + _HALF_TRACK_MM))
    return (inner, speed) if radius > 0 else (speed, inner)


@dataclass
class Switches:
    """Readings that a scenario sets. The firmware only reports them: it stops for none."""

    bumper: int = 0
    wheel_drop: int = 0
    cliff: int = 0
    buttons: int = 0
    charger: int = 0
    battery_dv: int = 159
    overcurrent: int = 0


class Firmware:
    def __init__(self, body: Body, stamp_ms: int = 0) -> None:
        self.body = body
        self.switches = Switches()
        self.targets_mm_s = (0, 0)
        self.outputs = 0x00F0
        self.tunes: list[int] = []
        self.beeps = 0
        self.bad_checksums = 0
        self._stamp_ms = stamp_ms
        self._silent_s = math.inf
        self._received = b""
        self._gyro_samples = 0
        self._packets = 0
        self._gains = struct.pack("<BIII", 0, 100000, 100, 2000)
        self._extras = {**dict(_EXTRAS.values()), 0x0F: bytes(17), 0x15: self._gains}

    @property
    def leds(self) -> tuple[int, int]:
        return self.outputs >> 8 & 3, self.outputs >> 10 & 3

    def receive(self, data: bytes) -> None:
        """There is no timeout between bytes: a cut frame is completed by whatever comes next."""
        buffer = self._received + data
        while (start := buffer.find(0xAA)) >= 0:
            second = buffer.find(0x55, start + 1)  # Bytes between the two header bytes are ignored.
            if second < 0:
                self._received = b"\xaa"
                return
            body = buffer[second + 1 :]
            if body and body[0] >= 120:
                buffer = body[1:]
            elif body and len(body) >= body[0] + 2:
                self.bad_checksums += framing.checksum(body[: body[0] + 2]) != 0  # The command runs all the same.
                self._execute(body[1 : body[0] + 1])
                buffer = body[body[0] + 2 :]
            else:
                self._received = framing.HEADER + body
                return
        self._received = b""

    def _execute(self, payload: bytes) -> None:
        while payload and (size := _COMMAND_SIZES.get(payload[0])) and len(payload) >= 2 + size:
            key, data, payload = payload[0], payload[2 : 2 + size], payload[2 + size :]
            if key == 0x01:
                speed, radius = struct.unpack("<hh", data)
                if speed > 1600:
                    continue
                self.targets_mm_s = wheel_targets(speed, radius)
            if self._silent_s >= SILENCE_S:
                self.tunes.append(6)
            self._silent_s = 0.0
            if key == 0x03:
                self.beeps += 1
            elif key == 0x04:
                self.tunes.append(data[0])
            elif key == 0x09:
                self._extras.update(block for flag, block in _EXTRAS.items() if data[0] & flag)
            elif key == 0x0C:
                self.outputs = int.from_bytes(data, "little")
            elif key == 0x0D:
                self._gains = data
            elif key == 0x0E:
                self._extras[0x15] = self._gains

    def advance(self) -> bytes:
        """Run for 20 ms, and return the feedback frame that ends them."""
        if self._silent_s < SILENCE_S <= self._silent_s + 0.02:
            self.targets_mm_s = (0, 0)
            self.tunes.append(5)
        self._silent_s += 0.02
        self.body.step((self.targets_mm_s[0] / 1000, self.targets_mm_s[1] / 1000), 0.02)
        self._stamp_ms = (self._stamp_ms + 20) % 65536
        blocks = self._sensors()
        if self._extras:
            blocks, self._extras = dict(sorted((blocks | self._extras).items())), {}
        return framing.frame(blocks)

    def _sensors(self) -> framing.Blocks:
        body, on = self.body, self.switches
        ticks = [int(rolled // METRES_PER_TICK) % 65536 for rolled in body.rolled_m]
        pwm = [int(speed * 100) for speed in body.wheels_m_s]
        rate_deg_s = math.degrees(body.gyro_rad_s)
        self._packets += 1
        count = 3 if self._packets % 7 == 0 else 2  # The gyro's clock is not the firmware's.
        self._gyro_samples += count
        raw_rate = struct.pack("<hhh", 0, 0, max(-32768, min(32767, int(rate_deg_s / 0.00875))))
        state = (self._stamp_ms, on.bumper | body.bumper, on.wheel_drop, on.cliff, *ticks, *pwm)
        return {
            0x01: struct.pack("<HBBBHHbbBBBB", *state, on.buttons, on.charger, on.battery_dv, on.overcurrent),
            0x03: bytes(3),
            0x04: struct.pack(
                "<hh3x",
                round(math.degrees(math.remainder(body.gyro_rad, math.tau)) * 100),
                max(-32768, min(32767, round(rate_deg_s * 100))),
            ),
            0x05: _CLIFF_ADC,
            0x06: bytes((abs(pwm[0]) // 4, abs(pwm[1]) // 4)),
            0x0D: bytes((self._gyro_samples % 256, 3 * count)) + raw_rate * count,
            0x10: _INPUTS,
        }
