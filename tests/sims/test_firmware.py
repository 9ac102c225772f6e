import struct

import pytest

from firmware_bridge.kobuki import commands, feedback
from firmware_bridge.kobuki.framing import Deframer, frame
from sims.robot.body import Body
from sims.robot.firmware import Firmware, wheel_targets

GO = commands.drive(0.2, 0)


@pytest.fixture
def firmware():
    firmware = Firmware(Body(0))
    firmware.receive(GO)
    return firmware


def run(firmware, seconds):
    return [firmware.advance() for _ in range(round(seconds * 50))]


def control(speed, radius=0):
    return frame({0x01: struct.pack("<hh", speed, radius)})


def test_arcs_use_the_firmwares_own_half_track():
    cases = {(315, 200): (75, 315), (315, -200): (315, 75), (115, 1): (-115, 115), (115, -1): (115, -115)}
    assert {order: wheel_targets(*order) for order in cases} == cases


def test_the_last_speed_is_held_for_three_seconds_after_any_command(firmware):
    run(firmware, 2)
    firmware.receive(commands.leds(1, 0))
    run(firmware, 3)
    assert firmware.targets_mm_s == (200, 200)
    run(firmware, 0.02)
    assert firmware.targets_mm_s == (0, 0)
    firmware.receive(GO)
    assert (firmware.targets_mm_s, firmware.tunes) == ((200, 200), [6, 5, 6])


def test_a_wrong_checksum_is_counted_and_obeyed(firmware):
    firmware.receive(commands.STOP[:-1] + b"\xff")
    assert (firmware.targets_mm_s, firmware.bad_checksums) == ((0, 0), 1)


def test_after_the_worst_cut_frame_the_thirteenth_stop_is_the_first_obeyed(firmware):
    firmware.receive(b"\xaa\x55\x77" + commands.STOP * 12)
    assert firmware.targets_mm_s == (200, 200)
    firmware.receive(commands.STOP)
    assert firmware.targets_mm_s == (0, 0)


@pytest.mark.parametrize("cut", range(len(GO)))
def test_our_sure_stop_gets_through_after_any_cut_frame(firmware, cut):
    firmware.receive(GO[:cut] + commands.SURE_STOP)
    assert firmware.targets_mm_s == (0, 0)


@pytest.mark.parametrize(
    ("data", "speed"),
    [
        (control(1601), 200),
        (control(-1700), -1700),
        (b"\xaa\x01\x02" + control(50)[1:], 50),
        (b"\xaa\x55\x78" + control(50), 50),
        (frame({0x04: b"\0", 0x01: struct.pack("<hh", 50, 0)}), 50),
        (frame({0x77: b"\0", 0x01: struct.pack("<hh", 50, 0)}), 200),
    ],
)
def test_parser_quirks(firmware, data, speed):
    for byte in data:
        firmware.receive(bytes([byte]))
    assert firmware.targets_mm_s == (speed, speed)


def test_frames_have_both_real_lengths_and_extras_come_once_in_order(firmware):
    first, *rest = run(firmware, 1)
    assert {len(data) for data in rest} == {81, 87}
    assert list(Deframer().feed(first)[0]) == [1, 3, 4, 5, 6, 0x0A, 0x0B, 0x0D, 0x0F, 0x10, 0x13, 0x15]
    firmware.receive(commands.REQUEST_VERSIONS)
    versions = [feedback.decode(Deframer().feed(data)[0]).firmware for data in run(firmware, 0.04)]
    assert versions == [(1, 2, 0), None]
