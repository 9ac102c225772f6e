"""What several test files share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runtime.control.gate import Limits
from runtime.control.loop import Loop
from runtime.control.pilot import Pilot
from runtime.vision.calibration import BUILT_IN
from sims.lockstep import Lockstep
from sims.stage import Stage
from sims.tmaze.choices import Layout

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "exported/tmaze.onnx"
BIN = Path(sys.executable).parent


def outside_data(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"{name} is outside data, which is not part of the project and is absent here")
    return path


def command(name, *args, **options):
    """Run an installed command as a user would."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("ROBOT_") and key != "DISPLAY"}
    options = {"input": "", "env": env | options.pop("env", {})} | options
    return subprocess.run([BIN / name, *map(str, args)], capture_output=True, text=True, timeout=240, **options)


def refusal(result):
    """The one line with which a command refused its input."""
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def simulated(cwd, sim_options, *words):
    """robot-sim's report on a command run in real time."""
    result = command("robot-sim", "tmaze", "--json", *sim_options.split(), "--", *words, cwd=cwd)
    report = json.loads(result.stdout)
    assert result.returncode == report["exit_status"]
    assert "Traceback" not in result.stderr, result.stderr
    return report | {"stderr": result.stderr}


class Bench:
    """The runtime's loop on a simulated clock, with events at set times and a record of the wheels' orders."""

    def __init__(self, policy, seed=0, layout=None, pad=None, camera_hz=30.0, **limits):
        self.policy = policy
        self.stage = Stage(layout or Layout(), seed)
        self.firmware = self.stage.firmware
        self.sim = Lockstep(self.stage, camera_hz)
        self.robot = self.sim.robot(BUILT_IN, pad)
        self.limits = Limits(**{"countdown_s": 0.0} | limits)
        self.ticks, self.steps, self._events = [], [], []
        self.stage.watchers.append(self._fire)

    def at(self, time_s, event):
        self._events.append((time_s, event))

    def set(self, time_s, target, name, value):
        self.at(time_s, lambda: setattr(target, name, value))

    def _fire(self):
        due = [event for time_s, event in self._events if time_s <= self.stage.time_s + 1e-9]
        self._events = [pair for pair in self._events if pair[1] not in due]
        for event in due:
            event()

    def on_tick(self, tick, frame):
        self.ticks.append(tick)

    def on_step(self, inputs, state, sent):
        self.steps.append((inputs.now_s, state, self.firmware.targets_mm_s))

    def run(self, dry_run=False):
        limits = self.limits.for_policy(self.policy.spec) if self.policy else self.limits
        pilot = Pilot(self.policy, BUILT_IN, self.robot.detect)
        outcome = Loop(self.robot, pilot, limits, self.sim.now_s, dry_run).run([self])
        assert self.firmware.targets_mm_s == (0, 0)
        return outcome

    def moving(self, since_s=0.0, until_s=1e9):
        """The times at which the wheels were told to move."""
        return [time_s for time_s, _, wheels in self.steps if wheels != (0, 0) and since_s <= time_s <= until_s]
