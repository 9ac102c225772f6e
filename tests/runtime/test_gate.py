import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.control.faults import REASONS, Fault
from runtime.control.gate import STILL, Gate, Inputs, Limits, Request, State

LIMITS = Limits(countdown_s=0.1, variance=0.5, time_s=30, distance_m=10)


def rarely(strategy, usual):
    return st.integers(0, 24).flatmap(lambda n: strategy if n == 13 else st.just(usual))


events = st.fixed_dictionaries(
    {
        "elapsed": rarely(st.floats(0, 0.4), 0.02),
        "feedback_age": rarely(st.floats(0, 0.5), 0.0),
        "frame_age": rarely(st.floats(0, 0.5), 0.03),
        "request_age": rarely(st.floats(0, 0.5), 0.05),
        "speed": st.floats(-20, 20) | rarely(st.floats(), 0.3),
        "turn": st.floats(-20, 20),
        "variance": rarely(st.floats(), 0.1),
        "faults": rarely(st.sampled_from(Fault), 0),
        "running": rarely(st.floats(0, 0.4), 0.0),
        "travelled": rarely(st.floats(0, 12), 1.0),
        "finish": rarely(st.booleans(), False),
        "by_pad": rarely(st.booleans(), False),
    }
)


@settings(max_examples=300)
@given(st.lists(events, min_size=12, max_size=30), st.booleans())
def test_no_motion_is_ever_sent_while_a_fault_stands(sequence, pad):
    gate, now, before = Gate(LIMITS, 0.0), 0.0, STILL
    latched = in_doubt = False
    for e in sequence:
        now += e["elapsed"]
        request = Request(now - e["request_age"], e["speed"], e["turn"], e["variance"], e["finish"], e["by_pad"])
        ages = now - e["feedback_age"], now - e["frame_age"]
        sent = gate.step(Inputs(now, *ages, request, e["faults"], e["running"], 16, e["travelled"], pad))
        in_doubt = not e["by_pad"] and (in_doubt or e["variance"] > 0.5)
        latched |= bool(e["faults"]) or max(e["elapsed"], e["running"]) > 0.2 or e["travelled"] >= 10
        latched |= not (math.isfinite(e["speed"]) and math.isfinite(e["variance"])) or (in_doubt and not pad)
        stale = e["feedback_age"] > 0.121 or e["frame_age"] > 0.251
        if latched or in_doubt or stale or now < 0.1:
            assert sent == STILL
        assert gate.ended or not latched
        assert abs(sent[0]) <= 0.5 and abs(sent[1]) <= 1.5
        if e["request_age"] > 0.201:
            assert abs(sent[0]) <= abs(before[0]) and abs(sent[1]) <= abs(before[1])
        if sent != STILL:
            assert abs(sent[0] - before[0]) <= 0.6 * e["elapsed"] + 1e-9
            assert abs(sent[1] - before[1]) <= 4.2 * e["elapsed"] + 1e-9
        before = sent


def run(gate, start_s, seconds, request=(0.3, 0.0), **inputs):
    times = [start_s + 0.02 * step for step in range(1, round(seconds * 50) + 1)]
    return [gate.step(Inputs(t, t, t, Request(t, *request), **inputs)) for t in times]


def test_with_nothing_wrong_it_ramps_up_to_the_speed_limit():
    speeds = [speed for speed, _ in run(Gate(Limits(countdown_s=0), 0), 0, 2, (10, -0.087))]
    assert (speeds[24], speeds[-1]) == pytest.approx((0.25, 0.5))


def test_a_brief_dip_in_the_battery_is_ridden_out_and_a_lasting_one_is_not():
    gate = Gate(LIMITS, 0)
    run(gate, 0, 1, battery_v=13.0)
    run(gate, 1, 1)
    assert run(gate, 2, 1.9, battery_v=13.2)[-1] != STILL
    run(gate, 3.9, 0.2, battery_v=13.2)
    assert gate.fault is Fault.BATTERY


def test_doubt_waits_for_a_connected_pad_but_not_for_ever():
    gate = Gate(Limits(countdown_s=0, variance=0.5), 0)
    run(gate, 0, 29, (0.3, 0, 0.9), pad_connected=True)
    assert gate.state is State.ASKING
    run(gate, 29, 2, pad_connected=True)
    assert gate.fault is Fault.DOUBT


def test_every_fault_has_words():
    assert set(REASONS) == set(Fault)
