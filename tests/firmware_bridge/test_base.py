import math

import pytest

from firmware_bridge.base import Base
from firmware_bridge.errors import InputError
from sims.lockstep import Lockstep
from sims.stage import Stage
from sims.tmaze.choices import Layout


@pytest.fixture
def sim():
    return Lockstep(Stage(Layout(), 0))


def test_a_silent_port_is_reported_within_three_seconds(sim):
    sim.line_stalled = True
    with pytest.raises(InputError, match="switched off"):
        Base(sim, sim.clock)
    assert sim.now_s < 2


def test_packets_that_sat_in_a_buffer_keep_their_age(sim):
    base = Base(sim, sim.clock)
    late = [sim.stage.advance() for _ in range(20)]
    sim.now_s = sim.stage.time_s
    sim.read = lambda _: late.pop(0)
    base.poll()
    assert sim.now_s - base.feedback_s > 0.35
    while late:
        base.poll()
    assert sim.now_s - base.feedback_s == pytest.approx(0, abs=0.001)


@pytest.mark.parametrize("rate", [0.9, 1.1])
def test_a_drifting_clock_and_a_wrapping_stamp_never_make_feedback_stale(sim, rate):
    base = Base(sim, lambda: sim.now_s * rate)
    for _ in range(4000):
        base.poll()
        assert 0 <= sim.now_s * rate - base.feedback_s + 1e-9 < 0.03


@pytest.mark.parametrize(
    ("speed", "turn", "wheels"),
    [(-1.5e-16, 0.83, (-95, 95)), (10, -0.087, (710, 688)), (math.inf, 0, (700, 700)), (math.nan, 1, (0, 0))],
)
def test_odd_velocities_reach_the_wheels_as_sane_ones(sim, speed, turn, wheels):
    base = Base(sim, sim.clock)
    base.drive(0.1, 0, sim.now_s)
    base.drive(speed, turn, sim.now_s)
    assert sim.stage.firmware.targets_mm_s == wheels


def test_odometry_follows_the_true_path(sim):
    base, start = Base(sim, sim.clock), sim.stage.body.pose
    for velocity, packets in (((0.3, 0), 200), ((0, 1), 400)):
        for _ in range(packets):
            base.drive(*velocity, sim.now_s)
            base.poll()
    true = sim.stage.body.pose
    assert base.pose.x_m == pytest.approx(true.travelled_m, rel=0.05)
    assert base.pose.heading_rad == pytest.approx(true.heading_rad - start.heading_rad, rel=0.02)
    assert base.pose.heading_rad > math.tau
