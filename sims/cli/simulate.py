from typing import Any

import click

from runtime.cli import common
from sims.cli.common import MAZE_SCENARIOS, TASK, layout, layout_options
from sims.live.fault_names import FAULTS

_ROLES = ("demonstrator", "judge", "supervisor", "card-holder")


@click.command(
    cls=common.Command,
    epilog=f"{MAZE_SCENARIOS}\n\n\b\nFaults:\n" + "\n".join(f"  {name:15} {text}" for name, text in FAULTS.items()),
)
@click.argument("task", type=TASK, expose_value=False, metavar="TASK")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@common.seed_option
@layout_options
@click.option("--fault", type=click.Choice(list(FAULTS)), metavar="NAME", help="Inject one of the faults below.")
@click.option(
    "--fault-after",
    "fault_after_s",
    type=common.Number(0),
    default=1.0,
    show_default=True,
    metavar="S",
    help="Seconds from the first motion to the fault.",
)
@click.option(
    "--person",
    type=click.Choice(_ROLES),
    metavar="ROLE",
    help="A scripted user. With the gamepad: demonstrator drives, judge starts and marks trials, "
    "supervisor also takes over. For robot-calibrate: card-holder.",
)
@click.option("--wrong-turn", type=click.IntRange(1), metavar="N", help="The demonstrator goes the wrong way in run N.")
@click.option("--window", is_flag=True, help="Show the run. The keyboard then acts as a gamepad.")
@click.option("--video", type=common.PATH, metavar="FILE", help="Save what the window would show, as .mp4 or .avi.")
@common.json_option
def main(
    command: tuple[str, ...],
    seed: int,
    room: int | None,
    scenario: str,
    cue: str | None,
    colours: str,
    as_json: bool,
    **extras: Any,
) -> int:
    """Run COMMAND against an emulated TurtleBot in the world TASK (tmaze), and report where it really went.

    COMMAND finds the base at $ROBOT_PORT and the camera at $ROBOT_CAMERA. Its exit status is passed on.

    \b
    Example: robot-sim tmaze --cue blue -- robot-run --policy tmaze
    """
    import contextlib
    import json
    import tempfile

    from sims.live.simulator import Extras, simulate
    from sims.stage import Stage

    stage = Stage(layout(scenario, cue, colours), seed, room)
    with tempfile.TemporaryFile() as captured:
        result = simulate(stage, command, Extras(**extras), captured if as_json else None)
        captured.seek(0)
        result["output"] = captured.read().decode(errors="replace")
    with contextlib.suppress(ValueError):
        result["output"] = json.loads(result["output"])
    for line in _describe(result):
        common.echo(f"robot-sim: {line}", err=True)
    if as_json:
        common.report(as_json, result, "")
    return int(result["exit_status"])


def _describe(result: dict[str, Any]) -> list[str]:
    lines = [
        f"cue {trial['cue']}; the robot is in the {trial['place']} after {trial['travelled_m']:.2f} m, "
        f"{'having hit something' if trial['collision'] else 'nothing touched'}: "
        f"{'success' if trial['success'] else 'not solved'}"
        if trial["travelled_m"]
        else "the robot did not leave its place"
        for trial in result["trials"]
    ]
    if (fault := result["fault"]) and fault["stop_ms"] is not None:
        then = "" if fault["drove_on_ms"] is None else f", and to drive on after {fault['drove_on_ms']:.0f} ms"
        lines.append(f"{fault['name']}: the wheels were told to stop after {fault['stop_ms']:.0f} ms{then}")
    return lines
