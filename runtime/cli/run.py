from pathlib import Path
from typing import Any

import click

from runtime.cli import common


@click.command(cls=common.Command)
@click.option("--policy", required=True, help="An .onnx file, or a shipped policy's name, such as tmaze.")
@common.driving_options
@common.countdown_option(3.0)
@click.option("--log-dir", type=common.PATH, default="episodes", show_default=True, help="Where each run is logged.")
@click.option("--trials", type=click.IntRange(1), metavar="N", help="Run N times. A button starts and judges each.")
@click.option("--pad/--no-pad", default=None, help="Let a gamepad take over.  [default: if pygame is installed]")
@click.option("--dry-run", is_flag=True, help="Do everything but move the wheels.")
@common.seed_option
@common.json_option
def main(
    policy: str, log_dir: Path, trials: int | None, pad: bool | None, seed: int, as_json: bool, **devices: Any
) -> int:
    """Drive the robot with a policy.

    Ctrl-C, the bumper or any button on the base stops it. Exits 0 when the policy finishes, and 3 when the robot
    was stopped first. With no robot, try: robot-sim tmaze -- robot-run --policy tmaze
    """
    from msgspec import structs

    from runtime import Policy
    from runtime.cli.driving import open_session
    from runtime.control.pad import Gamepad

    use_pad = Gamepad.supported() if pad is None else pad
    with open_session(Policy.load(policy, seed), log_dir, use_pad, **devices) as session:
        results = session.run_trials(trials) if trials else [session.run_once()]
    runs = [structs.asdict(r.outcome) | {"log": r.log, "log_lost": r.lost, "verdict": r.verdict} for r in results]
    stopped = [run for run in runs if run["outcome"] != "finished"]
    if not trials:
        common.report(as_json, runs[0], f"{runs[0]['ticks']} ticks logged in {runs[0]['log']}")
        return common.STOPPED if stopped else 0
    right = sum(run["verdict"] == "right" for run in runs if run not in stopped)
    summary = f"{len(runs)} of {trials} trials ran: {right} finished and marked right, {len(stopped)} stopped early"
    if session.interruption:
        summary += f"; {session.interruption}"
    done = len(runs) == trials and not stopped
    document = {"outcome": "finished" if done else "stopped", "reason": summary, "log": log_dir, "trials": runs}
    ticks = sum(result.outcome.ticks for result in results)
    common.report(as_json, document | {"ticks": ticks}, f"{summary}. Logs are in {log_dir}")
    return 0 if done else common.STOPPED
