import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import outside_data

from firmware_bridge.kobuki import commands, feedback, odometry
from firmware_bridge.kobuki.commands import Led
from firmware_bridge.kobuki.framing import Deframer, checksum, frame
from sims.robot.body import Body
from sims.robot.firmware import Firmware

REFERENCE = [
    (0, 0, "0000 0000 03"),
    (0.2, 0, "C800 0000 CB"),
    (0.2, 5e-5, "C800 0000 CB"),
    (-0.2, 0, "38FF 0000 C4"),
    (0, 1, "7300 0100 71"),
    (0.001, 1, "7300 0100 71"),
    (0, -1, "8DFF 0100 70"),
    (0.2, 1, "3B01 C800 F1"),
    (0.2, -1, "3B01 38FF FE"),
    (-0.2, 1, "C5FE 38FF FF"),
    (-0.2, -1, "C5FE C800 F0"),
    (-1.5e-16, 0.827, "5F00 0100 5D"),
    (0.0015, 1, "7400 0100 76"),
    (-0.0015, 1, "8CFF FFFF 70"),
    (0.5, 0.001, "F401 FF7F 76"),
    (0.5, -0.001, "F401 0080 76"),
    (0.7, 3.14, "2504 DE00 FC"),
]


def packets(count):
    firmware = Firmware(Body(0))
    return [firmware.advance() for _ in range(count)]


def stamps(deframer, pieces):
    return [feedback.decode(blocks).stamp_ms for piece in pieces for blocks in deframer.feed(piece)]


@pytest.mark.parametrize(("speed", "turn", "tail"), REFERENCE)
def test_velocities_are_encoded_as_by_the_makers_driver(speed, turn, tail):
    assert commands.drive(speed, turn) == bytes.fromhex("AA55 06 0104" + tail)


def test_requests_are_encoded_as_by_the_makers_driver():
    assert commands.REQUEST_VERSIONS.hex() == "aa550409020b0004"
    assert commands.REQUEST_GAINS.hex() == "aa55030e01000c"


@given(st.floats(), st.floats())
def test_any_velocity_gives_a_whole_frame_and_a_non_number_a_stop(speed, turn):
    data = commands.drive(speed, turn)
    assert len(Deframer().feed(data)) == 1
    assert data == commands.STOP or (math.isfinite(speed) and math.isfinite(turn))


@pytest.mark.parametrize("first", Led)
def test_setting_an_led_keeps_the_power_rails_on(first):
    (blocks,) = Deframer().feed(commands.leds(first, Led.GREEN))
    assert struct.unpack("<H", blocks[0x0C]) == (0x08F0 | first << 8,)


def test_real_captures_decode_when_split_at_every_byte():
    lines = outside_data("kobuki/captures.txt").read_text().splitlines()
    stream = bytes.fromhex("".join(line for line in lines if not line.startswith("#")))
    for cut in range(len(stream) + 1):
        assert stamps(Deframer(), [stream[:cut], stream[cut:]]) == [61840, 61860, 61880, 2984]
    first, *_, last = map(feedback.decode, Deframer().feed(stream))
    assert (first.heading_cdeg, first.turn_cdeg_s, first.battery_v, first.charger) == (7484, -4, 15.9, 18)
    assert (last.left_ticks, last.right_ticks, last.heading_cdeg) == (65532, 62447, -6245)


@given(st.lists(st.integers(0, 900)))
def test_splitting_the_stream_changes_nothing(cuts):
    stream, deframer = b"".join(packets(10)), Deframer()
    edges = [0, *sorted(cuts), len(stream)]
    assert stamps(deframer, map(stream.__getitem__, map(slice, edges[:-1], edges[1:], strict=True))) == list(
        range(20, 201, 20)
    )
    assert deframer.damaged == 0


@given(st.integers(2, 80), st.integers(1, 40))
def test_bytes_dropped_mid_frame_cost_that_frame_alone_and_are_counted(start, count):
    first, second, third, fourth = packets(4)
    deframer = Deframer()
    assert stamps(deframer, [first, second[:start] + second[start + count :], third, fourth]) == [20, 60, 80]
    assert deframer.damaged == 1


@given(st.lists(st.sampled_from([b"\xaa", b"\x55", b"\xaa\x55", b"\xaa\x55\xff"]) | st.binary(max_size=9)))
def test_a_good_frame_after_any_rubbish_is_decoded_at_once(rubbish):
    deframer = Deframer()
    deframer.feed(b"".join(rubbish))
    assert feedback.decode(deframer.feed(packets(2)[1])[-1]).stamp_ms == 40


def test_a_right_checksum_does_not_save_parts_that_do_not_add_up():
    good = packets(2)[1]
    body = good[2:-18] + b"\x11" + good[-17:-1]
    deframer = Deframer()
    assert stamps(deframer, [b"\xaa\x55" + body + bytes([checksum(body)]), b"\xaa\x55" + good]) == [40]
    assert deframer.damaged == 2


def test_unknown_blocks_are_skipped_and_a_frame_without_sensors_is_no_packet():
    (blocks,) = Deframer().feed(packets(1)[0])
    assert 0x0F in blocks
    assert feedback.decode(blocks).firmware == (1, 2, 0)
    assert feedback.decode(blocks | {0x0B: (10101).to_bytes(2, "little")}).firmware == (1, 1, 1)
    assert feedback.decode(Deframer().feed(frame({0x0B: bytes(4)}))[0]) is None


def test_the_pose_starts_at_zero_and_does_not_jump_when_counters_wrap():
    blank = feedback.decode(Deframer().feed(packets(1)[0])[0])
    old = blank._replace(left_ticks=65530, right_ticks=65535, heading_cdeg=17950)
    new = blank._replace(left_ticks=94, right_ticks=99, heading_cdeg=-17950)
    pose = odometry.advance(odometry.Pose(), old, new)
    assert pose.travelled_m == pytest.approx(0.0085292, rel=1e-4)
    assert pose.heading_rad == pytest.approx(math.radians(1))
    assert odometry.advance(pose, new, old)[:3] == pytest.approx((0, 0, 0))
