from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from firmware_bridge.errors import InputError
from runtime.cli import common
from sims.cli.common import MAZE_SCENARIOS, WORLD_SCENARIOS, layout, layout_options, size_option
from sims.worlds.names import WORLDS

if TYPE_CHECKING:
    from runtime import Policy
    from sims.evaluation import Trial
    from sims.worlds.rollout import Run

_MAZE_STEPS = 600
_MAZE_ONLY = ("room", "cue", "colours", "calibration")


@click.command(cls=common.Command, epilog=f"{MAZE_SCENARIOS}\n\n{WORLD_SCENARIOS}")
@click.option("--policy", "policy_name", required=True, help="An .onnx file, or a shipped policy's name.")
@click.option("--task", type=click.Choice(["tmaze", *WORLDS]), help="The world.  [default: the policy's own]")
@click.option("--episodes", type=click.IntRange(1, 1_000_000), default=100, show_default=True)
@common.seed_option
@size_option
@layout_options
@common.calibration_option
@click.option(
    "--max-steps", type=click.IntRange(1), help="Ticks before a timeout.  [default: the world's; 600 in tmaze]"
)
@click.option("--wipe-memory", is_flag=True, help="Wipe the memory and head weightings after every tick.")
@click.option("--ignore-doubt", is_flag=True, help="Drive on past the variance threshold.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes to use.  [default: one a core]")
@click.option(
    "--plot", type=common.PATH, metavar="FILE", help="Draw every path in tmaze; elsewhere, one run, a failure if any."
)
@common.json_option
def main(policy_name: str, task: str | None, **options: Any) -> None:
    """Try a policy on many episodes.

    In tmaze it drives through the camera image, the detector, the gate and the serial bytes.
    """
    from runtime import Policy

    policy = Policy.load(policy_name)
    task = task or ("tmaze" if policy.spec.observer else policy.spec.task)
    if task not in ("tmaze", *WORLDS):
        raise InputError(
            f"{policy.name} is for {task}, a world of your own; try it from Python, as docs/worlds.md shows"
        )
    source = click.get_current_context().get_parameter_source
    for name in ("size",) if task == "tmaze" else _MAZE_ONLY:
        if source(name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"--{name} means nothing in {task}; drop it")
    if options["plot"]:
        from sims.draw import plots

        plots.check_name(options["plot"])
    (_in_mazes if task == "tmaze" else _in_world)(policy, task, options)


def _in_mazes(policy: Policy, _: str, options: dict[str, Any]) -> None:
    from tqdm import tqdm

    from runtime.control.pilot import signs_for
    from runtime.vision.calibration import load
    from sims import evaluation
    from sims.tmaze.maze import build

    conditions = evaluation.Conditions(
        layout(options["scenario"], options["cue"], options["colours"]),
        load(options["calibration"]),
        options["max_steps"] or _MAZE_STEPS,
        *(options[name] for name in ("wipe_memory", "ignore_doubt", "room")),
    )
    signs_for(policy, conditions.calibration)
    running = evaluation.run_trials(policy, conditions, options["episodes"], options["seed"], options["jobs"] or -1)
    trials = list(tqdm(running, total=options["episodes"], unit="maze", leave=False, disable=None))
    _report(trials, evaluation.summarise(trials), options["as_json"])
    if options["plot"]:
        from sims.draw import plots

        longest = min(trials, key=lambda trial: trial.path[0].x_m)
        plots.save(plots.paths(trials, build(conditions.layout, longest.seed).scene, policy.threshold), options["plot"])


def _in_world(policy: Policy, task: str, options: dict[str, Any]) -> None:
    from dataclasses import replace

    from joblib import Parallel, delayed
    from tqdm import tqdm

    from sims import evaluation
    from sims.worlds import rollout
    from sims.worlds.catalogue import world

    place = world(task, options["size"], options["scenario"], "rgb_array" if options["plot"] else None)
    place = replace(place, max_steps=options["max_steps"] or place.max_steps)
    rollout.require_fit(policy, place)
    how, episodes = (options["wipe_memory"], options["ignore_doubt"]), options["episodes"]
    batches = evaluation.mazes(episodes, options["seed"], 25)
    parallel = Parallel((options["jobs"] or -1) if len(batches) > 2 else 1, return_as="generator")
    running = parallel(delayed(rollout.run_episodes)(policy.model, place, seeds, *how) for seeds in batches)
    runs = list(tqdm((run for batch in running for run in batch), total=episodes, leave=False, disable=None))
    _report(runs, evaluation.rates(runs), options["as_json"])
    if options["plot"]:
        from sims.draw import plots

        shown = next((run for run in runs if not run.success), runs[0])
        with place.make() as env:
            rollout.run_episode(policy, place, env, shown.seed, *how)
            plots.save(plots.picture(env.render(), f"{task}, seed {shown.seed}: {shown.reason}"), options["plot"])


def _report(runs: Sequence[Trial | Run], summary: dict[str, float], as_json: bool) -> None:
    failures = [{"seed": run.seed, "reason": run.reason} for run in runs if not run.success][:20]
    rates = ", ".join(f"{key.replace('_', ' ')} {summary[key]:.1%}" for key in ("collision", "doubt_stop", "timeout"))
    text = f"{sum(run.success for run in runs)}/{len(runs)} succeeded ({summary['success']:.1%}); {rates}"
    if failures:
        astray = sum(not (run.success or run.collision or run.doubt_stop or run.timeout) for run in runs) / len(runs)
        text += f", wrong place {astray:.1%}\nThe first failure had seed {failures[0]['seed']}: {failures[0]['reason']}"
    common.report(as_json, summary | {"first_failures": failures}, text)
