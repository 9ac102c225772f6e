"""The T-maze with scripted demonstrations: success, doubt, and the thesis's score beside ours."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sims.evaluation import Conditions, Peaks, Trial, summarise
from sims.tmaze.choices import Layout
from trainer.bench.policies import Made, make_policy, try_all
from trainer.bench.runner import Findings, Row, Runner
from trainer.data.demos import assemble
from trainer.settings import SIMULATED

DOUBTS = {name: (Conditions(Layout(name)), 1000) for name in ("standard", "no-cue", "both-cues")}
_OTHERS = {
    "cue-varied": (Conditions(Layout("cue-varied")), 22),
    "start-varied": (Conditions(Layout("start-varied")), 22),
    "memory wiped": (Conditions(wipe_memory=True, ignore_doubt=True), 100),
    **{name: (Conditions(Layout(name)), 100) for name in ("brief-cue", "no-marker", "long-corridor")},
}
_MEASURES = ("success", "doubt_stop", "doubt_stop_before_turn", "collision")


def _policies(runner: Runner) -> dict[int, Made]:
    jobs = {seed: partial(make_policy, assemble(None, [], SIMULATED, seed), seed) for seed in runner.seeds}
    return runner.run(jobs, "training")


def scenario_rows(runner: Runner, made: Mapping[int, Made], cases: Mapping[str, tuple[Conditions, int]]) -> list[Row]:
    """A row for each case, with a percentage for each seed."""
    rows = []
    for name, (conditions, episodes) in cases.items():
        tried = try_all(runner, made, conditions, episodes, name)
        found = [summarise(trials) if trials else {} for trials in tried.values()]
        measures = {f"{key} %": [100 * each[key] if each else None for each in found] for key in _MEASURES}
        rows.append({"mazes": name, "episodes": runner.count(episodes)} | measures)
    return rows


def tmaze(runner: Runner) -> Findings:
    return Findings(scenario_rows(runner, _policies(runner), DOUBTS | _OTHERS))


def scores(runner: Runner) -> Findings:
    """Both scores on the same runs, with the gate's threshold off. Trouble counts only before the robot turns 20°."""
    made = _policies(runner)
    conditions = {name: Conditions(Layout(name), ignore_doubt=True, max_steps=250) for name in DOUBTS}
    trials = {name: try_all(runner, made, conditions[name], 100, name) for name in DOUBTS}

    def peaks(name: str, score: str, seed: int) -> list[float]:
        return [getattr(_judged(trial, name), score) for trial in trials[name][seed]]

    figure, rows = Figure((10, 3.6), layout="constrained"), []
    titles = ("Ours: predictive variance of the turn rate", "The thesis's: variance across samples")
    for axes, score, title in zip(figure.subplots(1, 2, sharey=True), Peaks._fields, titles, strict=True):
        pooled = {name: [peak for seed in made for peak in peaks(name, score, seed)] for name in DOUBTS}
        bins = np.linspace(0, max(map(max, pooled.values())), 60).tolist()
        for name, values in pooled.items():
            axes.hist(values, bins, alpha=0.6, label=name)
        axes.set(title=title, xlabel="highest score in the run", ylabel="runs", yscale="log")
        axes.legend()
        ceilings = {seed: max(peaks("standard", score, seed)) for seed in made if made[seed].model}
        caught = {
            f"{name} above every good run, %": [
                100 * float(np.mean(np.array(peaks(name, score, seed)) > ceiling)) for seed, ceiling in ceilings.items()
            ]
            for name in ("no-cue", "both-cues")
        }
        rows.append({"score": title} | caught)
    return Findings(rows, {"scores": figure})


def _judged(trial: Trial, scenario: str) -> Peaks:
    return trial.peaks if scenario == "standard" else trial.peaks_before_turn
