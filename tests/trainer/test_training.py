import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
from support import command, refusal

from firmware_bridge.errors import InputError
from runtime import Policy
from runtime.control.actuator import FORWARD, LEFT, PAUSE, RIGHT
from sims.evaluation import Conditions, run_trials
from sims.tmaze.choices import Layout
from trainer.checkpoint import Checkpoint
from trainer.courses.course import ExportError
from trainer.courses.robot import RobotCourse
from trainer.data.demos import assemble
from trainer.data.lessons import Teacher
from trainer.export import graph, verify
from trainer.fit import fit
from trainer.settings import Settings

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data():
    return assemble(None, [], 10, seed=0)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    result = command("robot-train", "tmaze", "--simulated", 40, "--updates", 400, "--seed", 7, "--json", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / json.loads(result.stdout)["checkpoint"]


def test_a_freshly_trained_policy_drives_and_doubts(trained, tmp_path):
    report = json.loads(command("robot-export", trained, "--samples", 9, "--json", cwd=tmp_path).stdout)
    policy = Policy.load(tmp_path / report["policy"])
    assert policy.step(np.zeros(6)).sample_probabilities.shape == (9, 4)
    assert all(trial.success for trial in run_trials(policy, Conditions(), 6, seed=0))
    assert all(trial.doubt_stop for trial in run_trials(policy, Conditions(Layout("no-cue")), 4, seed=0))


def test_a_policy_that_fails_its_checks_replaces_nothing(trained, tmp_path):
    checkpoint = Checkpoint.load(trained)
    checkpoint.network.decode.bias.data[:, FORWARD] += 100
    checkpoint.save(tmp_path / "bad.pt")
    (tmp_path / "good.onnx").write_text("precious")
    result = command("robot-export", "bad.pt", "--out", "good.onnx", cwd=tmp_path)
    assert result.returncode == 1 and "untouched" in result.stdout
    assert (tmp_path / "good.onnx").read_text() == "precious"


def test_verification_notices_a_graph_that_is_not_the_network(trained, policy):
    checkpoint = Checkpoint.load(trained)
    tick = graph.Tick(checkpoint.network.select([0, 1, 2, 3]), policy.spec.actions, 32, "turn")
    with pytest.raises(ExportError, match="differs from PyTorch"):
        verify.matches_pytorch(policy, tick, checkpoint.course.examples)


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(data, tmp_path):
    settings = Settings(members=2, updates=9, updates_per_round=3, batch=4)
    course = RobotCourse(type(data)(data.signs, data.training, data.held_out, 10, 0))
    unbroken = Checkpoint.untrained("t", course, settings)
    fit(unbroken, None, CPU, print)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(Checkpoint.untrained("t", course, settings), tmp_path / "t.pt", CPU, interrupt)
    resumed = Checkpoint.load(tmp_path / "t.pt")
    assert resumed.updates == 3
    assert "--resume" in command("robot-export", tmp_path / "t.pt", cwd=tmp_path).stdout
    fit(resumed, None, CPU, print)
    assert all(map(torch.equal, resumed.network.parameters(), unbroken.network.parameters(), strict=True))
    with pytest.raises(InputError, match="seed 0"):
        resumed.carry_on({"seed": 3})


@pytest.mark.parametrize("save", [torch.save, lambda thing, path: path.write_bytes(pickle.dumps(thing))])
def test_loading_a_checkpoint_runs_no_code_from_it(tmp_path, save):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    save({"memnav_checkpoint": 1, "task": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match="not a whole memnav checkpoint"):
        Checkpoint.load(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_an_unknown_task_is_refused():
    assert "--demos" in refusal(command("robot-train", "kitchen"))


def test_pauses_and_steering_corrections_are_not_taught(data):
    demo = data.training[0]
    actions = demo.actions.copy()
    start = np.flatnonzero(actions == FORWARD)[5]
    actions[start : start + 2], actions[start + 2 : start + 4] = LEFT, PAUSE
    (lesson,) = Teacher(data.signs, [demo._replace(actions=actions, taught=actions != PAUSE)]).plain()
    assert lesson.targets[start - 1 : start + 5].sum(1).tolist() == [1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(("kind", "cues"), [("genuine", 1), ("erased", 0), ("doubled", 2)])
def test_only_counterfeits_have_a_coin_toss_at_the_turn(data, kind, cues):
    teacher, rng = Teacher(data.signs, data.training), np.random.default_rng(0)
    for _ in range(100):
        lesson = teacher.vary(kind, rng)
        assert lesson.features[:, 2:4].any(0).sum() == cues
        assert sorted(lesson.targets[lesson.decisive][0, [LEFT, RIGHT]]) == ([0, 1] if cues == 1 else [0.5, 0.5])


def test_no_doubt_is_taught_about_a_missing_cue_where_that_is_part_of_the_task(data):
    demos = [demo._replace(features=demo.features * np.float32([1, 1, 1, 0, 1, 1])) for demo in data.training]
    assert Teacher(data.signs, data.training).counterfeits == ["erased", "doubled"]
    assert Teacher(data.signs, demos).counterfeits == []


def test_training_afresh_keeps_the_old_checkpoint(trained, tmp_path):
    shutil.copy(trained, tmp_path / "a.pt")
    command("robot-train", "tmaze", "--simulated", 2, "--updates", 1, "--members", 1, "--out", tmp_path / "a.pt")
    assert [Checkpoint.load(tmp_path / name).updates for name in ("a.pt", "a.pt.bak")] == [1, 400]
