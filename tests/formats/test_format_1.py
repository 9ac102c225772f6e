"""Files as format 1 first wrote them. They are never made again: every later release must open these very bytes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import command

from runtime import Policy
from runtime.episodes import reader
from runtime.episodes.replay import replay
from runtime.vision import calibration
from sims.worlds import plays
from trainer.checkpoint import Checkpoint

FILES = Path(__file__).with_name("1")


def test_the_episode_opens_whole_and_replays():
    episode = reader.read(FILES / "episode.mcap")
    assert episode.whole and (episode.outcome.fault, episode.verdict) == ("time_limit", "wrong")
    assert (len(episode.ticks), len(list(episode.frames())), len(episode.steps)) == (6, 6, 28)
    assert episode.ticks[-1].features == pytest.approx([3.2603, 1, 0, 1, 0.0003, 0.0206], abs=1e-4)
    assert [(check.compared, check.differing) for check in replay(episode)] == [(6, 0), (6, 0), (28, 0)]


def test_the_calibration_opens_whole():
    room = calibration.load(FILES / "calibration.toml")
    assert room.camera == calibration.Lens(58.5, 156, 4600)
    assert room.marker == calibration.Marker("red", 0.2)
    assert list(room.signs) == ["red", "green", "blue"]
    assert room.signs["red"] == calibration.Colour((340, 12), (143, 255), (72, 255), 0.04)


def test_the_policy_decides_as_it_did():
    policy = Policy.load(FILES / "policy.onnx", seed=0)
    policy.step([3, 1, 0, 1, 0, 0])
    decision = policy.step([0.5, 1, 0, 0, 0, 2.8])
    assert decision.probabilities == pytest.approx([0.926, 0.0003, 0.0735, 0.0002], abs=1e-3)
    assert (decision.variance, policy.threshold) == pytest.approx((0.0685, 0.5303), abs=1e-3)


def logits_on_tick_30(network, demo):
    features = torch.from_numpy(demo.features[:30].T)[None, ..., None].expand(2, -1, -1, 1)
    logits = network(features, network.initial_state(1), network.draw_noise(30, 1, np.random.RandomState(0))).logits
    return logits[0, :, -1, 0].tolist()


def test_the_keyboard_recording_and_the_worlds_checkpoint_open_whole():
    play, checkpoint = plays.read(FILES / "play.json"), Checkpoint.load(FILES / "world-checkpoint.pt")
    assert (play.task, play.success, np.bincount(play.actions).tolist()) == ("grid-memory", True, [40, 9, 9, 1])
    (demo,) = checkpoint.course.examples
    assert np.array_equal(demo.features, play.features) and demo.actions.tolist() == play.actions
    assert logits_on_tick_30(checkpoint.network, demo) == pytest.approx([0.5859, 1.0121, 1.1951, 0.0710], abs=1e-3)


def test_the_checkpoint_computes_as_it_did_and_resumes(tmp_path):
    checkpoint = Checkpoint.load(FILES / "checkpoint.pt")
    network, demos = checkpoint.network, checkpoint.course.data.training
    assert [len(demo.actions) for demo in demos] == [165, 209]
    assert logits_on_tick_30(network, demos[0]) == pytest.approx([0.6145, -0.1725, -1.1529, -0.0106], abs=1e-3)
    copy = shutil.copy(FILES / "checkpoint.pt", tmp_path)
    assert "resuming at update 2" in command("robot-train", "tmaze", "--resume", "--updates", 3, "--out", copy).stderr
    assert Checkpoint.load(Path(copy)).updates == 3
