"""Teaching by gamepad. A scripted person records in real time under `robot-sim`; training sees only the files."""

import random
from collections.abc import Hashable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from runtime import files
from runtime.episodes import folder
from runtime.vision.calibration import load
from sims.evaluation import Conditions, Trial
from sims.tmaze.choices import Layout
from trainer.bench.live import under_sim
from trainer.bench.policies import Made, make_policy, try_all
from trainer.bench.runner import Findings, Row, Runner
from trainer.bench.tmaze import DOUBTS, scenario_rows
from trainer.data.demos import assemble, read_recordings

_FIRST_MAZE = 7 << 40  # far from any that is evaluated
_WRONG_TURN = 7
_SIZES = (4, 10, 20, 40)
_ROOM = 5
_MAZES = 200
_OWN_TASKS = {"opposite meaning": ("red", "blue", "green"), "other colours": ("purple", "yellow", "cyan")}
_TOO_FEW, _TAKEOVER_TRIALS = 1, 6


def _record(runner: Runner, name: str, count: int, sim_options: str = "", *options: object) -> list[Path]:
    """Cues alternate, starting with left."""
    place = runner.folder / "recordings" / name
    if (done := len(folder.episodes(place))) < count:
        runner.say(f"recording {count - done} demonstrations in {place}, in real time")
        person = f"--person demonstrator --seed {_FIRST_MAZE + done} --room {_ROOM} {sim_options}"
        person += f" --wrong-turn {_WRONG_TURN - done}" * (done < _WRONG_TURN)
        under_sim(person, "robot-record", place, "--episodes", count - done, *options)
    return folder.episodes(place)[:count]


def _draw(paths: list[Path], size: int, seed: int) -> list[Path]:
    """As many of each cue. Ten or more always include the wrong turn, and fewer never do."""
    rng, wrong = random.Random(seed), paths[_WRONG_TURN - 1]
    chosen = []
    for cue in (paths[::2], paths[1::2]):
        forced = [wrong] if wrong in cue and size >= 10 else []
        chosen += forced + rng.sample([path for path in cue if path != wrong], size // 2 - len(forced))
    return sorted(chosen)


def _train[Key: Hashable](
    runner: Runner, recordings: Mapping[tuple[Key, int], list[Path]]
) -> dict[tuple[Key, int], Made]:
    """Each key ends in the training seed."""
    jobs = {
        key: partial(make_policy, assemble(*read_recordings(paths, None, lambda _: None), 0, key[1]), key[1])
        for key, paths in recordings.items()
    }
    return runner.run(jobs, "training")


def _success(trials: list[Trial]) -> float:
    """A policy that export refused solves nothing."""
    return 100 * sum(trial.success for trial in trials) / max(1, len(trials))


def demos(runner: Runner) -> Findings:
    paths = _record(runner, "tmaze", max(_SIZES))
    made = _train(runner, {(size, seed): _draw(paths, size, seed) for size in _SIZES for seed in runner.seeds})
    trials = try_all(runner, made, Conditions(), _MAZES)
    success = {size: [_success(trials[size, seed]) for seed in runner.seeds] for size in _SIZES}
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for seed in runner.seeds:
        axes.plot(_SIZES, [success[size][seed] for size in _SIZES], "o-", alpha=0.7, label=f"seed {seed}")
    axes.axhline(98, color="grey", linestyle=":", label="98%")
    axes.set(xscale="log", xlabel="scripted gamepad demonstrations", ylabel="success on unseen mazes, %")
    axes.set_ylim(min(90, *map(min, success.values())) - 2, 100.5)
    axes.set_xticks(_SIZES, list(map(str, _SIZES)))
    axes.minorticks_off()
    axes.legend(loc="lower right")
    return Findings([{"demonstrations": size, "success %": success[size]} for size in _SIZES], {"demos": figure})


def demos_doubt(runner: Runner) -> Findings:
    paths = _record(runner, "tmaze", max(_SIZES))
    made = _train(runner, {(20, seed): _draw(paths, 20, seed) for seed in runner.seeds})
    return Findings(scenario_rows(runner, {seed: policy for (_, seed), policy in made.items()}, DOUBTS))


def own_task(runner: Runner) -> Findings:
    """Each is calibrated, recorded and tried in one room."""
    rows: list[Row] = []
    for name, colours in _OWN_TASKS.items():
        stem, cards = "-".join(colours), f"--colours {','.join(colours)}"
        room = runner.folder / "recordings" / f"{stem}.toml"
        if not room.exists():
            signs = [f"--sign={colour}" for colour in colours]
            holder = f"--person card-holder --room {_ROOM} {cards}"
            under_sim(holder, "robot-calibrate", *signs, "--marker", colours[0], "--out", room)
        paths = _record(runner, stem, 20, cards, "--calibration", room)
        made = _train(runner, {(name, seed): paths for seed in runner.seeds})
        trials = try_all(runner, made, Conditions(Layout(colours=colours), load(room), room=_ROOM), _MAZES)
        rows.append(
            {"task": name, "marker, left, right": list(colours), "success %": [*map(_success, trials.values())]}
        )
    return Findings(rows)


def takeover(runner: Runner) -> Findings:
    paths = _record(runner, "tmaze", max(_SIZES))
    few = {seed: paths[_WRONG_TURN + seed :][:_TOO_FEW] for seed in runner.seeds}
    made = _train(runner, {("before", seed): few[seed] for seed in runner.seeds})
    corrected = {}
    for (_, seed), policy in made.items():
        place = runner.folder / "recordings" / f"takeovers-{seed}"
        if policy.model and (done := len(folder.episodes(place))) < _TAKEOVER_TRIALS:
            runner.say(f"supervising {_TAKEOVER_TRIALS - done} trials in {place}, in real time")
            files.replace(place / "poor.onnx", policy.model)
            run = ("--policy", place / "poor.onnx", "--log-dir", place, "--trials", _TAKEOVER_TRIALS - done)
            person = f"--person supervisor --seed {_FIRST_MAZE + 1000 * (seed + 1) + done} --room {_ROOM}"
            under_sim(person, "robot-run", *run, "--countdown", 0)
        corrected["after", seed] = few[seed] + folder.episodes(place)
    made |= _train(runner, corrected)
    trials = try_all(runner, made, Conditions(), _MAZES)
    stages = ("before", "after")
    return Findings([{"policy": s, "success %": [_success(trials[s, seed]) for seed in runner.seeds]} for s in stages])
