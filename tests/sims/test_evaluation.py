import json

import onnx
import pytest
from support import command, refusal

from runtime.control.observer import TURN_RAD
from sims.evaluation import Conditions, drive, run_trials, summarise
from sims.tmaze.choices import Layout


@pytest.mark.parametrize("scenario", ["cue-varied", "start-varied"])
def test_the_shipped_policy_scores_22_of_22(policy, scenario):
    assert summarise(list(run_trials(policy, Conditions(Layout(scenario)), 22, seed=0)))["success"] == 1


def test_with_its_memory_wiped_it_is_no_better_than_chance(policy):
    trials = list(run_trials(policy, Conditions(wipe_memory=True, ignore_doubt=True), 20, seed=0))
    assert sum(trial.success for trial in trials) <= 14


@pytest.mark.parametrize(("scenario", "words"), [("no-cue", "no cue"), ("both-cues", "green and blue")])
def test_it_stops_before_turning_when_it_cannot_know_the_way(policy, scenario, words):
    for trial in run_trials(policy, Conditions(Layout(scenario)), 10, seed=0):
        assert trial.doubt_stop and trial.turned_rad < TURN_RAD and not trial.collision
        assert all(word in trial.reason for word in (words, "left", "right"))


@pytest.mark.parametrize("scenario", ["standard", "no-cue"])
def test_policies_that_share_a_corridor_get_the_trials_they_would_have_alone(policy, scenario):
    model = onnx.load_from_string(policy.model)
    spec = json.loads(model.metadata_props[0].value)
    spec["doubt"]["threshold"] = 1e-9  # It stops in the corridor, and so cannot share it.
    model.metadata_props[0].value = json.dumps(spec)
    models, conditions = [model.SerializeToString(), policy.model, policy.model], Conditions(Layout(scenario))
    together = drive(models, conditions, range(2))
    assert together == [[drive([each], conditions, [seed])[0][0] for each in models] for seed in range(2)]
    assert together[0][0].duration_s < 2 < together[0][1].duration_s


def test_robot_eval_reports_and_plots(tmp_path):
    result = command(
        "robot-eval", "--policy", "tmaze", "--episodes", 2, "--max-steps", 20, "--json", "--plot", tmp_path / "p.png"
    )
    report = json.loads(result.stdout)
    assert [report[key] for key in ("episodes", "success", "collision", "doubt_stop", "timeout")] == [2, 0, 0, 0, 1]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "green, blue" in refusal(command("robot-eval", "--policy", "tmaze", "--cue", "pink"))
