from functools import partial
from pathlib import Path

from support import command, refusal

from sims.evaluation import Conditions
from sims.tmaze.choices import Layout
from trainer.bench.faults import time_fault
from trainer.bench.policies import Made
from trainer.bench.runner import Runner, table
from trainer.bench.tmaze import scenario_rows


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
