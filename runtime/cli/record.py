from pathlib import Path
from typing import Any

import click

from runtime.cli import common


@click.command(cls=common.Command)
@click.argument("folder", type=common.PATH, metavar="DIR")
@click.option("--episodes", type=click.IntRange(1), metavar="N", help="Stop when N more are kept.  [default: at Back]")
@common.driving_options
@common.countdown_option(0.0)
@common.json_option
def main(folder: Path, episodes: int | None, as_json: bool, **devices: Any) -> int:
    """Record demonstrations into DIR with a gamepad. No display is needed, and nothing there is overwritten.

    \b
    Start             start a demonstration
    shoulder + stick  drive: up, left or right; let go to pause
    X                 finish: the task is done
    A, B              keep it, discard it
    Y                 undo the last one kept
    Back              quit

    With no robot, try it from the keyboard: robot-sim tmaze --window -- robot-record DIR
    """
    from runtime.cli.driving import open_session

    with open_session(None, folder, True, **devices) as session:
        kept = session.record(episodes)
    reason = session.interruption
    text = f"Kept {len(kept)} in {folder}" + (f"; {reason}" if reason else "")
    common.report(as_json, {"outcome": "stopped" if reason else "finished", "reason": reason, "kept": kept}, text)
    return common.STOPPED if reason else 0
