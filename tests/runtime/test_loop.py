"""The whole loop on a simulated clock, down to the bytes that the emulated base obeys."""

import math
from concurrent.futures import Future

import pytest
from support import Bench

from firmware_bridge.kobuki.commands import Led, Tune
from runtime.control import status
from runtime.control.faults import Fault
from runtime.control.gate import State
from runtime.control.worker import inline


@pytest.mark.parametrize(
    ("switch", "fault"),
    [(name, name) for name in ("bumper", "cliff", "wheel_drop", "overcurrent", "charger")] + [("buttons", "button")],
)
@pytest.mark.parametrize("bit", [1, 2])
def test_one_bad_packet_stops_the_robot_for_good(policy, switch, fault, bit):
    bench = Bench(policy)
    bench.set(1.0, bench.firmware.switches, switch, bit)
    bench.set(1.02, bench.firmware.switches, switch, 0)
    assert bench.run().fault == fault
    assert bench.moving()[-1] == pytest.approx(0.98)
    assert bench.firmware.leds == (Led.RED, Led.OFF) and bench.firmware.tunes[-1] == Tune.ERROR


@pytest.mark.parametrize(("stall", "gap_s"), [("camera_stalled", 2.0), ("line_stalled", 0.2), ("line_stalled", 2.0)])
def test_a_short_gap_holds_the_robot_with_its_memory_intact(policy, stall, gap_s):
    bench = Bench(policy, seed=1)
    bench.set(6.0, bench.sim, stall, True)
    bench.set(6.0 + gap_s, bench.sim, stall, False)
    assert bench.run().outcome == "finished"
    assert not bench.moving(6.0 + min(0.28, gap_s - 0.06), 5.99 + gap_s)
    assert not any(s.name == "blue" for tick in bench.ticks if tick.time_s > 6 for s in tick.sightings)
    assert bench.stage.result()["success"]


@pytest.mark.parametrize(("stall", "fault"), [("camera_stalled", "camera_lost"), ("line_stalled", "feedback_lost")])
def test_a_long_gap_ends_the_run(policy, stall, fault):
    bench = Bench(policy)
    bench.set(2.0, bench.sim, stall, True)
    assert bench.run().fault == fault
    assert 2 < bench.moving()[-1] < 2.28


def test_a_bump_during_a_gap_in_feedback_is_not_missed(policy):
    bench = Bench(policy)
    bench.set(1.0, bench.sim, "line_stalled", True)
    bench.set(1.1, bench.firmware.switches, "bumper", 1)
    bench.set(1.14, bench.firmware.switches, "bumper", 0)
    bench.set(1.5, bench.sim, "line_stalled", False)
    assert bench.run().fault == "bumper"
    assert not bench.moving(1.15)


def test_a_hung_tick_stops_the_robot(policy):
    bench = Bench(policy)
    bench.set(1.0, bench.robot, "worker", lambda job: Future())
    assert bench.run().fault == "hung"
    assert bench.moving()[-1] < 1.25


def test_a_frozen_process_does_not_drive_on_when_it_wakes(policy):
    bench = Bench(policy)
    bench.set(1.0, bench.robot, "worker", lambda job: (bench.sim.wait(0.5), inline(job))[1])
    assert bench.run().fault == "frozen"
    assert not bench.moving(1.1)


def test_a_stop_that_arrives_during_inference_wins(policy):
    bench = Bench(policy)
    bench.set(1.0, bench.robot, "worker", lambda job: (bench.robot.alarms.update({Fault.SIGNAL: ""}), inline(job))[1])
    assert bench.run().fault == "signal"
    assert bench.moving()[-1] < bench.ticks[-1].time_s


@pytest.mark.parametrize("field", ["variance", "probabilities"])
def test_nan_from_the_policy_stops_the_robot_on_the_same_tick(policy, field):
    bench, healthy = Bench(policy), policy.step

    def broken(values):
        decision = healthy(values)
        return decision._replace(**{field: getattr(decision, field) * math.nan})

    bench.set(1.0, policy, "step", broken)
    assert bench.run().fault == "nan"
    assert bench.moving()[-1] < bench.ticks[-1].time_s < 1.11


@pytest.mark.parametrize("where", ["tick", "listener"])
def test_any_exception_stops_the_robot_and_is_named(policy, where):
    bench = Bench(policy)
    bench.set(1.0, *((policy, "step") if where == "tick" else (bench, "on_step")), lambda *_: 1 / 0)
    outcome = bench.run()
    assert outcome.fault == "error" and "ZeroDivisionError" in outcome.reason and "test_loop.py" in outcome.traceback


@pytest.mark.parametrize(("limit", "fault"), [({"time_s": 2}, "time_limit"), ({"distance_m": 0.45}, "distance_limit")])
def test_limits_end_the_run(policy, limit, fault):
    bench = Bench(policy, **limit)
    assert bench.run().fault == fault
    assert bench.stage.body.pose.travelled_m == pytest.approx(0.44, abs=0.04)


def test_a_countdown_with_beeps_precedes_motion_and_the_end_is_at_rest(policy):
    bench, lights = Bench(policy, countdown_s=3.0), []
    for time_s in (1.0, 5.0):
        bench.at(time_s, lambda: lights.append(bench.firmware.leds[0]))
    assert bench.run().outcome == "finished"
    assert bench.moving()[0] > 3 and bench.firmware.beeps == 3
    assert lights == [Led.ORANGE, Led.GREEN] and bench.firmware.tunes[-1] == Tune.END
    assert bench.firmware.outputs & 0xF0 == 0xF0
    assert bench.stage.body.at_rest


def test_a_slow_camera_is_logged_with_its_true_times_and_reported(policy):
    bench = Bench(policy, camera_hz=6.0)
    outcome = bench.run()
    assert bench.stage.result()["success"]
    assert all(tick.frame_s * 6 == pytest.approx(round(tick.frame_s * 6)) for tick in bench.ticks)
    assert State.HOLDING not in [state for time_s, state, _ in bench.steps if time_s > 0.2]
    (note,) = status.shortfalls(outcome)
    assert float(note.split("only ")[1].split()[0]) == pytest.approx(6, abs=0.4)


def test_one_frame_of_the_wrong_colour_never_reaches_the_memory(policy):
    memories = []
    for glitch in (False, True):
        bench = Bench(policy, time_s=3)
        picture, calls = bench.stage.picture, iter(range(1000))

        def take(picture=picture, calls=calls, glitch=glitch):
            image = picture()
            if next(calls) == 12 and glitch:
                image[300:, :200], image[:200, 400:] = (200, 60, 20), (20, 20, 200)
            return image

        bench.stage.picture = take
        bench.run()
        assert any(s.name == "blue" for s in bench.ticks[12].sightings) == glitch
        assert min(tick.features[0] for tick in bench.ticks[2:]) > 1.5
        memories.append(bench.ticks[-1].memory)
    assert memories[0] == memories[1]
