import json
from functools import partial
from pathlib import Path

import distributed
import pytest
from support import command, refusal

from sims.evaluation import Conditions
from sims.tmaze.choices import Layout
from trainer.bench.faults import time_fault
from trainer.bench.learning import Learned, tune
from trainer.bench.policies import Made
from trainer.bench.runner import Runner, table
from trainer.bench.tmaze import scenario_rows
from trainer.courses.course import Score
from trainer.settings import Settings


def note(path: str, number: int) -> int:
    with Path(path).open("a") as file:
        file.write(str(number))
    return 2 * number


def test_finished_jobs_are_not_run_again(tmp_path):
    runner, ran = Runner(tmp_path, jobs=1), tmp_path / "ran"
    for count in (2, 3):
        found = runner.run({number: partial(note, str(ran), number) for number in range(count)}, "noting")
    assert found == {0: 0, 1: 2, 2: 4} and ran.read_text() == "012"


def test_a_policy_that_export_refused_has_a_gap_in_the_table(tmp_path, policy):
    made = {0: Made(policy.model), 1: Made(None, "refused"), 2: Made(policy.model)}
    rows = scenario_rows(Runner(tmp_path, jobs=1, scale=0.02), made, {"no-cue": (Conditions(Layout("no-cue")), 100)})
    assert table(rows).splitlines()[2] == "| no-cue | 2 | 0, –, 0 | 100, –, 100 | 100, –, 100 | 0, –, 0 |"


def test_a_fault_is_timed_at_the_base():
    response = time_fault("cliff", busy=False, seed=0)
    assert response.stop_ms > 0 and (response.drove_on, response.exit_status) == (False, 3)


def test_an_unknown_benchmark_is_refused_with_the_list():
    assert "faults" in refusal(command("robot-bench", "everything"))


def test_jobs_run_on_the_workers_of_a_dask_cluster(tmp_path):
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        options = ("--dask", local.scheduler_address, "--seeds", 1, "--scale", 0.002, "--out", tmp_path, "--json")
        result = command("robot-bench", "copy", *options)
        assert result.returncode == 0, result.stderr
        assert local.scheduler.n_tasks >= 8
    rows = json.loads(result.stdout)["rows"]
    assert [row["model"] for row in rows] == ["NTM, feed-forward", "NTM, LSTM", "NTM, GRU", "LSTM"]
    assert all(row["wrong bits at 120"] == [pytest.approx(480, rel=0.05)] for row in rows)
    assert (tmp_path / "copy.png").exists()


def test_a_baseline_is_tuned_by_its_validation_loss_on_a_seed_of_its_own(tmp_path):
    def learn(settings: Settings) -> Learned:
        loss = abs(settings.learning_rate - 0.003) + abs(settings.hidden - 96)
        return Learned({1: [Score(-loss, None, 0.0)], 2: [Score(loss, None, 0.0)]}, 0.0, {})

    chosen = tune(Runner(tmp_path, jobs=1), learn, {"GRU": Settings(model="gru")})["GRU"]
    assert (chosen.model, chosen.learning_rate, chosen.hidden) == ("gru", 0.003, 96) and chosen.seed >= 100
