import json
import math
import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import SHIPPED, command, refusal, simulated

from firmware_bridge.errors import InputError
from runtime import Policy

CUES = {"green": [3, 1, 1, 0, 0, 0], "blue": [3, 1, 0, 1, 0, 0]}


def approach(policy, cue, corridor_ticks):
    """The first action that is not forward."""
    policy.reset()
    ticks = [[3, 1, 0, 0, 0, 0]] * 3 + [CUES[cue]] * 5
    ticks += [
        [5 if corridor_ticks > 200 else 3, corridor_ticks <= 200, 0, 0, 0, 0.03 * i] for i in range(corridor_ticks)
    ]
    ticks += [[d, 1, 0, 0, 0, 0.03 * corridor_ticks + 3 - d] for d in np.arange(3, 0.4, -0.03)]
    for features in ticks:
        decision = policy.step(features)
        assert decision.variance < policy.threshold
        if decision.action != 0:
            assert 0.5 < features[0] < 0.9
            return policy.actions[decision.action]
    return None


@pytest.mark.parametrize("corridor_ticks", [10, 10_000])
def test_a_cue_survives_the_corridor_and_nothing_carries_over(policy, corridor_ticks):
    assert [approach(policy, cue, corridor_ticks) for cue in ("green", "blue")] == ["left", "right"]


def test_the_shipped_file_is_small_and_has_32_different_samples(policy):
    decision = policy.step([0.7, 1, 1, 0, 0, 3])
    assert SHIPPED.stat().st_size < 1e6
    assert len(np.unique(decision.sample_probabilities, axis=0)) == 32
    assert decision.probabilities == pytest.approx(decision.sample_probabilities.mean(0), abs=1e-6)
    assert decision.probability_variance == pytest.approx(decision.sample_probabilities.var(0), abs=1e-6)
    assert {node.domain for node in onnx.load(SHIPPED).graph.node} == {""}
    assert b".py" not in policy.model


def test_a_seed_fixes_the_noise_and_inputs_may_be_named():
    values = [0.7, 1, 1, 0, 0, 3]
    first, same, other = (Policy.load("tmaze", seed) for seed in (5, 5, 6))
    expected = first.step(values).probabilities.tolist()
    assert same.step(dict(zip(same.features, values, strict=True))).probabilities.tolist() == expected
    assert other.step({"features": values}).probabilities.tolist() != expected
    first.reset()
    assert first.step(np.float32(values)).probabilities.tolist() == expected


@pytest.mark.parametrize("values", [[1, 2], {"speed": 1}, [math.nan, 1, 0, 0, 0, 0], [[3, 1, 0, 0, 0, 0]]])
def test_bad_inputs_are_refused_and_leave_the_memory_alone(policy, values):
    policy.step(CUES["green"])
    before = policy.memory.copy()
    with pytest.raises(InputError, match="features"):
        policy.step(values)
    assert (policy.memory == before).all()


def edited(**changes):
    model = onnx.load(SHIPPED)
    if changes:
        model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | changes)
    else:
        del model.metadata_props[:]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "there is no policy"),
        (lambda: b"", "not a whole ONNX"),
        (lambda: SHIPPED.read_bytes()[:30000], "not a whole ONNX"),
        (lambda: (SHIPPED.parents[1] / "tests/formats/1/checkpoint.pt").read_bytes(), "robot-export on it"),
        (edited, "not a memnav policy"),
        (lambda: edited(format=99), "upgrade memnav"),
        (lambda: edited(states=[]), "does not match"),
        (lambda: edited(doubt=None), "damaged metadata"),
        (lambda: edited(action_kind="index"), "no robot"),
        (lambda: edited(observer={"names": ["red", "pink", "blue"], "marker": "red"}), "lacks the sign pink"),
    ],
)
def test_a_bad_policy_is_refused_in_one_line_before_the_port_opens(tmp_path, content, words):
    if content:
        (tmp_path / "p.onnx").write_bytes(content())
    assert words in refusal(command("robot-run", "--policy", "p.onnx", "--port", "/no/such/port", cwd=tmp_path))


def test_with_no_robot_it_says_so_and_names_the_simulator(tmp_path):
    message = refusal(command("robot-run", "--policy", "tmaze", "--port", tmp_path / "ttyUSB0", cwd=tmp_path))
    assert "no robot" in message and "robot-sim" in message


LEAN = (
    "import sys; sys.modules.update(dict.fromkeys('torch onnx pygame gymnasium matplotlib tqdm joblib psutil'.split()))"
)


def test_the_robot_runs_with_none_of_the_extras(tmp_path):
    script = f"{LEAN}; from runtime.cli.run import main; main()"
    options = ["--policy", "tmaze", "--countdown", 0, "--max-distance", 0.1, "--json"]
    assert simulated(tmp_path, "", sys.executable, "-c", script, *options)["output"]["fault"] == "distance_limit"


@pytest.mark.parametrize(
    ("module", "args", "extra"),
    [("sims.cli.evaluate", "--policy tmaze", "[sim]"), ("trainer.cli.train", "tmaze", "[train]")],
)
def test_a_command_whose_extra_is_missing_names_it(module, args, extra):
    script = f"{LEAN}; from {module} import main; main()"
    assert extra in refusal(
        subprocess.run([sys.executable, "-c", script, *args.split()], capture_output=True, text=True)
    )
