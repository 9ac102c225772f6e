from pathlib import Path
from typing import Any

import click

from runtime.cli import common
from sims.cli.common import TASK, layout, layout_options


@click.command(cls=common.Command)
@click.option("--policy", "policy_name", required=True, help="An .onnx file, or a shipped policy's name.")
@click.option("--task", type=TASK, default="tmaze", show_default=True, expose_value=False, help="The world.")
@click.option("--episodes", type=click.IntRange(1, 1_000_000), default=100, show_default=True)
@common.seed_option
@layout_options
@common.calibration_option
@click.option("--max-steps", type=click.IntRange(1), default=600, show_default=True, help="Ticks before a timeout.")
@click.option("--wipe-memory", is_flag=True, help="Wipe the memory and head weightings after every tick.")
@click.option("--ignore-doubt", is_flag=True, help="Drive on past the variance threshold.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes to use.  [default: one a core]")
@click.option("--plot", type=common.PATH, metavar="FILE", help="Draw every path there.")
@common.json_option
def main(
    policy_name: str,
    episodes: int,
    seed: int,
    calibration: Path | None,
    max_steps: int,
    wipe_memory: bool,
    ignore_doubt: bool,
    room: int | None,
    jobs: int | None,
    plot: Path | None,
    as_json: bool,
    **maze_options: Any,
) -> None:
    """Try a policy on many mazes, through the camera image, the detector, the gate and the serial bytes."""
    from tqdm import tqdm

    from runtime import Policy
    from runtime.control.pilot import signs_for
    from runtime.vision.calibration import load
    from sims import evaluation
    from sims.tmaze.maze import build

    policy = Policy.load(policy_name)
    conditions = evaluation.Conditions(
        layout(**maze_options), load(calibration), max_steps, wipe_memory, ignore_doubt, room
    )
    signs_for(policy, conditions.calibration)
    if plot:
        from sims.draw import plots

        plots.check_name(plot)
    running = evaluation.run_trials(policy, conditions, episodes, seed, jobs or -1)
    trials = list(tqdm(running, total=episodes, unit="maze", leave=False, disable=None))
    summary = evaluation.summarise(trials)
    failures = [{"seed": trial.seed, "reason": trial.reason} for trial in trials if not trial.success][:20]
    rates = ", ".join(f"{key.replace('_', ' ')} {summary[key]:.1%}" for key in ("collision", "doubt_stop", "timeout"))
    text = f"{sum(t.success for t in trials)}/{episodes} succeeded ({summary['success']:.1%}); {rates}"
    if failures:
        text += f"\nThe first that did not: robot-sim --seed {failures[0]['seed']} ({failures[0]['reason']})"
    common.report(as_json, summary | {"first_failures": failures}, text)
    if plot:
        longest = min(trials, key=lambda trial: trial.path[0].x_m)
        plots.save(plots.paths(trials, build(conditions.layout, longest.seed).scene, policy.threshold), plot)
