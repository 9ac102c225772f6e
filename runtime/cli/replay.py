import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from runtime.cli import common

if TYPE_CHECKING:
    from runtime.episodes.reader import Episode
    from runtime.episodes.replay import Check


@click.command(cls=common.Command)
@click.argument("path", type=common.PATH, metavar="EPISODE")
@click.option("--policy", help="Another .onnx file, or a shipped policy's name.  [default: the one in the log]")
@click.option("--calibration", type=common.PATH, help="Another calibration.  [default: the one in the log]")
@click.option("--drive", is_flag=True, help="MOVE THE ROBOT: send it the logged commands, and compare the odometry.")
@common.port_option
@common.camera_option
@common.countdown_option(3.0)
@common.json_option
def main(path: Path, policy: str | None, calibration: Path | None, drive: bool, as_json: bool, **devices: Any) -> int:
    """Run a logged episode through the detector, the policy and the gate again, and show the first tick that differs.

    Exits 0 when all agrees, 1 when something differs, and 3 when the robot was stopped. Without --drive no device is
    opened. With it the robot repeats its path blindly: put it where the episode began, and clear the way.
    """
    source = click.get_current_context().get_parameter_source
    if drive and (policy or calibration):
        raise click.UsageError("--drive sends the logged commands, so it takes no --policy or --calibration.")
    if not drive and (given := [name for name in devices if source(name) is ParameterSource.COMMANDLINE]):
        raise click.UsageError(f"--{given[0]} is only for --drive, which moves the robot.")

    from runtime import Policy
    from runtime.episodes import reader, replay
    from runtime.vision.calibration import load

    episode = reader.read(path, internals=False)
    if not episode.whole:
        common.echo(f"Warning: {path} was cut; replaying the {len(episode.ticks)} ticks recovered", err=True)
    if drive:
        return _drive(episode, as_json, **devices)
    other_policy = Policy.load(policy, episode.header.seed) if policy else None
    other_room = load(calibration) if calibration else None
    with click.progressbar(length=len(episode.ticks), file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        checks = replay.replay(episode, other_policy, other_room, bar.update)
    return _report(episode, checks, as_json, {}, [])


def _drive(episode: Episode, as_json: bool, port: str | None, camera: str, countdown: float) -> int:
    from contextlib import closing

    from runtime.control.console import Console
    from runtime.control.robot import connect
    from runtime.episodes import playback

    pilot = playback.Playback(playback.commands_in(episode))
    with closing(Console()) as console, connect(port, camera, episode.header.calibration, use_pad=False) as robot:
        outcome = playback.play(robot, pilot, countdown, console)
    check, gap_m, gap_deg = playback.compare(episode, pilot)
    extra = {"outcome": outcome.outcome, "reason": outcome.reason, "largest_gap_m": gap_m, "largest_gap_deg": gap_deg}
    lines = [f"The paths were at most {gap_m:.2f} m and {gap_deg:.1f}° apart."]
    if outcome.fault:
        lines.append(f"Stopped after {pilot.played_s:.1f} s: {outcome.reason}.")
    status = _report(episode, [check], as_json, extra, lines)
    return common.STOPPED if outcome.fault else status


def _report(episode: Episode, checks: list[Check], as_json: bool, extra: dict[str, Any], lines: list[str]) -> int:
    from runtime.episodes.replay import first_difference

    first = first_difference(checks)
    stages = [check._asdict() | {"first": check.first and check.first._asdict()} for check in checks]
    document = {
        "episode": episode.path,
        "ticks": len(episode.ticks),
        "same": first is None,
        "first_difference": first and first._asdict(),
        "stages": stages,
    }
    verdict = [f"The first difference is the {first.stage}'s, at tick {first.tick}."] if first else []
    common.report(as_json, document | extra, "\n".join([*map(str, checks), *verdict, *lines]))
    return common.CHECK_FAILED if first else 0
