"""From the options of `robot-run` and `robot-record` to a session on the real devices."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from runtime.control.console import Console
from runtime.control.gate import Limits
from runtime.control.pilot import signs_for
from runtime.control.robot import connect
from runtime.control.session import Session
from runtime.control.telemetry import Telemetry
from runtime.policy.session import Policy
from runtime.vision.calibration import load


@contextmanager
def open_session(
    policy: Policy | None,
    log_dir: Path,
    use_pad: bool,
    *,
    port: str | None,
    camera: str,
    calibration: Path | None,
    countdown: float,
    max_time: float,
    max_distance: float,
    telemetry: str | None,
    dry_run: bool = False,
) -> Iterator[Session]:
    """Files are checked before the port opens."""
    room = load(calibration)
    signs_for(policy, room)
    sender = Telemetry(telemetry) if telemetry else None
    limits = Limits(countdown, max_time, max_distance)
    with closing(Console()) as console, connect(port, camera, room, use_pad) as robot:
        yield Session(robot, console, room, limits, log_dir, policy, dry_run, sender)
