"""The gamepad through SDL's own events, down to the wheels, on a simulated clock."""

from contextlib import closing

import pytest
from support import Bench

from runtime.control.actuator import FINISH, FORWARD, LEFT, PAUSE, RIGHT
from runtime.control.gate import State
from runtime.control.pad import DEAD_MAN, FULL_TILT, Gamepad
from sims.people.controls import Controls, VirtualPad
from sims.tmaze.choices import Layout


@pytest.fixture
def drive():
    """Makes a bench on which the pad's controls change at the given times."""
    with closing(Gamepad()) as pad:
        hands = VirtualPad()
        hands.show(Controls())
        pad.poll()

        def make(script, policy=None, **options):
            bench = Bench(policy, pad=pad, **{"time_s": 2.5} | options)
            for time_s, controls in script.items():
                bench.at(time_s, lambda controls=controls: hands.show(controls))
            return bench

        yield make


def wheels_at(bench, time_s):
    return next(wheels for now_s, _, wheels in bench.steps if now_s >= time_s)


@pytest.mark.parametrize("shoulder", DEAD_MAN)
@pytest.mark.parametrize(("action", "wheels"), [(FORWARD, (300, 300)), (LEFT, (-115, 115)), (RIGHT, (115, -115))])
def test_the_stick_commands_the_policys_own_actions(drive, shoulder, action, wheels):
    held = Controls(buttons=1 << shoulder)
    bench = drive({0.3: held, 0.5: Controls.driving(action)._replace(buttons=held.buttons)}, time_s=1.6)
    bench.run()
    assert wheels_at(bench, 1.5) == pytest.approx(wheels, abs=3)
    assert (bench.ticks[-1].driver, bench.ticks[-1].action) == ("pad", action)


def test_nothing_moves_without_the_dead_man_button(drive):
    bench = drive({0.5: Controls(y=-FULL_TILT)})
    bench.run()
    assert not bench.moving()


def test_letting_go_of_the_dead_man_button_pauses_and_does_not_finish(drive):
    bench = drive({0.3: Controls.driving(PAUSE), 0.5: Controls.driving(FORWARD), 1.52: Controls(y=-FULL_TILT)})
    assert bench.run().fault == "time_limit"
    assert wheels_at(bench, 1.54)[0] < 290 and not bench.moving(2.04)
    assert bench.ticks[-1].action == PAUSE


def test_a_pad_that_disconnects_at_full_stick_stops_the_robot(drive):
    bench = drive({0.3: Controls.driving(PAUSE), 0.5: Controls.driving(FORWARD), 1.5: Controls(plugged=False)})
    assert bench.run().fault == "pad_lost"
    assert 1.4 < bench.moving()[-1] < 1.52


def test_a_stick_that_reads_full_when_the_button_is_pressed_must_be_centred_first(drive):
    script = {
        0.1: Controls(y=-FULL_TILT),
        0.3: Controls.driving(FORWARD),
        1.5: Controls.driving(PAUSE),
        1.7: Controls.driving(FORWARD),
    }
    bench = drive(script)
    bench.run()
    assert 1.7 <= bench.moving()[0] < 1.9


def test_finish_is_a_button(drive):
    bench = drive({0.3: Controls.driving(PAUSE), 0.5: Controls.driving(FORWARD), 1.0: Controls.driving(FINISH)})
    assert bench.run().outcome == "finished"
    assert bench.ticks[-1].action == FINISH and bench.stage.body.at_rest


def test_the_pad_overrides_the_policy_until_start_gives_the_robot_back(drive, policy):
    script = {1.0: Controls.driving(PAUSE), 1.8: Controls(), 3.0: Controls.pressing("start")}
    bench = drive(script, policy, time_s=4)
    bench.run()
    assert bench.moving(0, 1) and not bench.moving(1.6, 2.98) and bench.moving(3.2)
    assert {tick.driver for tick in bench.ticks if 1.1 < tick.time_s < 2.9} == {"pad"}
    assert all(tick.memory for tick in bench.ticks[2:])


def test_b_stops_a_policy(drive, policy):
    bench = drive({1.0: Controls.pressing("no")}, policy)
    assert bench.run().fault == "pad_stop"
    assert 0.9 < bench.moving()[-1] < 1.02


def test_a_pad_that_nobody_touches_may_disconnect_while_the_policy_drives(drive, policy):
    bench = drive({1.0: Controls(plugged=False)}, policy)
    assert bench.run().fault == "time_limit"


def test_after_a_stop_for_doubt_the_robot_waits_for_the_pad(drive, policy):
    script = {16.0: Controls.driving(PAUSE), 16.2: Controls.driving(LEFT), 17.0: Controls.driving(FINISH)}
    bench = drive(script, policy, layout=Layout("no-cue"), time_s=20)
    assert bench.run().outcome == "finished"
    asked_s = next(time_s for time_s, state, _ in bench.steps if state is State.ASKING)
    assert asked_s < 15 and not bench.moving(asked_s, 16.18)
    assert bench.stage.body.pose.heading_rad > 0.5


def test_handing_a_doubtful_policy_back_moves_nothing(drive, policy):
    script = {16.0: Controls.driving(PAUSE), 16.4: Controls(), 16.6: Controls.pressing("start")}
    bench = drive(script, policy, layout=Layout("no-cue"), time_s=18)
    bench.run()
    assert bench.steps[-2][1] is State.ASKING and not bench.moving(15)
