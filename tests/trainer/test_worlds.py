import json
import subprocess
import sys

import numpy as np
import torch
from support import ROOT, command, refusal

from sims.worlds import plays
from sims.worlds.catalogue import world
from trainer import tasks
from trainer.checkpoint import Checkpoint
from trainer.courses.copy import trial
from trainer.courses.world import demonstrate
from trainer.data import pacing
from trainer.data.demos import Demo
from trainer.fit import fit
from trainer.settings import Settings

CPU = torch.device("cpu")


def test_the_example_trains_and_exports_a_policy_for_its_own_world(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "examples/own_world.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "solves 100 of 100" in done.stdout, done.stderr
    assert "a world of your own" in refusal(command("robot-eval", "--policy", tmp_path / "lift.onnx"))


def test_the_copy_task_is_learned_and_holds_for_longer_strings(tmp_path):
    result = command("robot-train", "copy", "--seed", 102, "--json", cwd=tmp_path)
    checkpoint = Checkpoint.load(tmp_path / json.loads(result.stdout)["checkpoint"])
    assert trial(checkpoint.network.select([checkpoint.best_member()]), [120] * 10, seed=5)[1].mean() < 1
    assert "no actions" in refusal(command("robot-export", "checkpoints/copy.pt", cwd=tmp_path))


def test_recordings_from_the_keyboard_train_a_recurrent_policy_that_exports(tmp_path):
    for seed, demo in enumerate(demonstrate(world("tmaze-radar"), 100, seed=9)):
        play = plays.Play(plays.FORMAT, "tmaze-radar", seed, True, demo.features.tolist(), demo.actions.tolist())
        plays.save(play, tmp_path / "plays")
    options = ("--demos", "plays", "--model", "gru", "--updates", 300, "--members", 2)
    assert "100 recorded and 0 scripted" in command("robot-train", "tmaze-radar", *options, cwd=tmp_path).stderr
    exported = command("robot-export", "checkpoints/tmaze-radar.pt", "--samples", 4, "--json", cwd=tmp_path)
    assert json.loads(exported.stdout)["success"] >= 0.9


def test_training_needs_no_compiler(tmp_path):
    options = ("--compile", "--updates", 2, "--simulated", 10, "--members", 1, "--json")
    result = command("robot-train", "minigrid-memory", *options, cwd=tmp_path, env={"CXX": "/nowhere/g++"})
    assert "uncompiled" in result.stderr and json.loads(result.stdout)["updates"] == 2


@torch.compiler.set_stance(force_backend="aot_eager")  # Generating the C++ as well would take a minute.
@torch._dynamo.config.patch(recompile_limit=2)  # for the first tick, and for the rest
def test_the_cell_compiles_once_for_all_lengths_and_trains_as_the_plain_one_does():
    def weights(compiled):
        settings = Settings(members=2, updates=6, hidden=8, slots=4, width=4, batch=2, learning_rate=1e-4)
        checkpoint = Checkpoint.untrained("copy", tasks.prepare("copy", 0), settings)
        fit(checkpoint, None, CPU, print, compiled)
        return torch.cat([parameter.grad.flatten() for parameter in checkpoint.network.parameters()])

    assert torch.allclose(weights(True), weights(False), atol=1e-4)


def test_no_pace_drops_a_flags_change_or_the_start_of_a_manoeuvre():
    actions = np.array([0, 1, 0, 0, 0, 2, 2, 2, 2, 0, 3])
    features = np.column_stack([np.arange(11) == 2, np.arange(11)]).astype(np.float32)
    lesson, vital = pacing.label(Demo(features, actions, actions >= 0), 4, flags=1, usual=0, manoeuvre_ticks=4)
    assert lesson.leanings.sum(0).tolist() == [0, 0, 6, 0]
    assert pacing.retime(lesson, vital, 0, np.random.default_rng(0)).features[:, 1].tolist() == [0, 2, 3, 5, 10]
    assert len(pacing.retime(lesson, vital, 3, np.random.default_rng(0)).features) == 33
