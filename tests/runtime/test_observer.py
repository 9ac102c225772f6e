import math

import pytest

from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import ACTIONS, FORWARD, LEFT, PAUSE, Actuator
from runtime.control.observer import UNSEEN_DISTANCE_M, Observer
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Sighting

BLUE = [Sighting("blue", (0, 0, 9, 9), 0, 1)]


def after(moves):
    observer, pose = Observer(BUILT_IN.observer), Pose()
    for tick, (distance, degrees) in enumerate(moves):
        pose = pose.moved(distance, math.radians(degrees))
        features = observer.observe(tick / 10, pose, tick / 10, [])
    return features


def test_only_a_continuous_rotation_of_more_than_20_degrees_is_a_turn():
    metre = [(0.1, 0)] * 10
    assert after(metre + [(0, 5)] * 5 + metre)[-1] == pytest.approx(1)
    assert after(metre + [(0, 5)] * 3 + metre + [(0, 5)] * 3 + metre)[-1] == pytest.approx(3)
    assert after(metre + [(0, 5)] * 3 + [(0, -5)] * 3 + metre)[-1] == pytest.approx(2)


def test_heading_is_unwrapped_and_an_unseen_marker_has_a_fixed_distance():
    assert after([(0, 5)] * 100) == pytest.approx([UNSEEN_DISTANCE_M, 0, 0, 0, math.radians(500), 0])


def test_a_repeated_frame_votes_once():
    observer = Observer(BUILT_IN.observer)
    frames = [(0, []), (1, []), (2, BLUE), (2, BLUE), (2, BLUE), (3, BLUE)]
    seen = [observer.observe(tick, Pose(), *frame) for tick, frame in enumerate(frames)]
    assert [features and features[3] for features in seen] == [None, None, 0, 0, 0, 1]


def test_forward_holds_the_heading_at_which_the_last_turn_command_ended():
    actuator = Actuator(ACTIONS)
    assert actuator.velocity(FORWARD, 0.05)[1] < 0
    assert actuator.velocity(LEFT, 1.4) == (0, 1)
    assert actuator.velocity(PAUSE, 1.5) == (0, 0)
    assert actuator.velocity(FORWARD, 1.6)[1] < 0
    assert actuator.velocity(FORWARD, 1.5) == (0.3, 0)
