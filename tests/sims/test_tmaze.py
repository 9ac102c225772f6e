import math
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import FINISH, FORWARD, LEFT, RIGHT
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Detector
from sims.robot.view import View
from sims.tmaze.choices import Layout
from sims.tmaze.env import WAIT, TMazeEnv
from sims.tmaze.maze import build


def drive(env, seed, choose):
    seen, actions, ended = [env.reset(seed=seed)[0]], [], False
    while not ended:
        actions.append(choose(env))
        features, _, done, timed_out, info = env.step(actions[-1])
        seen.append(features)
        ended = done or timed_out
    return np.array(seen), actions, info


def test_it_is_a_gymnasium_environment():
    check_env(gymnasium.make("memnav/TMaze-v0").unwrapped)


def test_mazes_fill_the_stated_ranges_and_a_cues_side_means_nothing():
    mazes = [build(Layout(), seed) for seed in range(1000)]
    starts = np.array([maze.start[:3] for maze in mazes])
    assert starts.min(0) == pytest.approx([-4, -0.1, -math.radians(3)], abs=0.01)
    assert starts.max(0) == pytest.approx([-2, 0.1, math.radians(3)], abs=0.01)
    cues = np.array([np.mean(maze.scene.cards[1].edge, 0) for maze in mazes])
    assert (cues[:, 0] - starts[:, 0]).min() == pytest.approx(1.2, abs=0.01)
    assert cues[:, 0].max() == pytest.approx(-0.8, abs=0.01)
    assert {(maze.cue, maze.side) for maze in mazes} == {("green", 1), ("blue", -1)}
    assert abs(np.mean(cues[:, 1] * [maze.side for maze in mazes])) < 0.05


def test_the_demonstrator_succeeds_though_it_idles_and_halts():
    runs = [drive(TMazeEnv(), seed, TMazeEnv.expert) for seed in range(40)]
    assert all(info["success"] for _, _, info in runs)
    assert sum(actions[0] == WAIT for _, actions, _ in runs) > 30
    pairs = [pair for _, actions, _ in runs for pair in pairwise(actions)]
    assert {(WAIT, LEFT), (RIGHT, WAIT), (FORWARD, LEFT)} <= set(pairs)


def test_walls_are_solid_and_finishing_early_is_no_success():
    env = TMazeEnv()
    assert drive(env, 0, lambda _: FORWARD)[2] == {"success": False, "collision": True}
    assert (env.body.pose.x_m, env.body.bumper) == (pytest.approx(0.42, abs=0.01), 2)
    assert drive(env, 0, lambda _: FINISH)[2] == {"success": False, "collision": False}


@pytest.mark.parametrize("seed", range(4))
def test_features_without_rendering_agree_with_those_from_pictures(seed):
    worked_out, seen = (drive(TMazeEnv(camera=camera), seed, TMazeEnv.expert)[0] for camera in (False, True))
    assert (worked_out[:, 1:4] != seen[:, 1:4]).any(1).sum() <= 4
    both = (worked_out[:, 1] * seen[:, 1]) > 0
    assert seen[both, 0] == pytest.approx(worked_out[both, 0], rel=0.08)


def test_walls_hide_cards_and_cards_have_plain_backs():
    scene, detect = build(Layout(cue="blue"), 3).scene, Detector(BUILT_IN)
    x_m, y_m = np.mean(scene.cards[1].edge, 0)

    def names(pose):
        return [sighting.name for sighting in detect(View(0).render(scene, pose))]

    assert "blue" in names(Pose(x_m - 1, y_m / 2))
    assert names(Pose(x_m + 1, y_m / 2, math.pi)) == []
    assert names(Pose(-0.7, 0.4, math.radians(60))) == []
    assert names(Pose(-1.0, 1.2, math.atan2(-1.2, 1.6))) == []
