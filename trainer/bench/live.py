"""Commands run in real time against the emulated robot, exactly as a user runs them."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from firmware_bridge.errors import InputError


def under_sim(sim_options: str, *command: object) -> dict[str, Any]:
    """The report of `robot-sim tmaze OPTIONS -- COMMAND`."""
    words = [str(Path(sys.executable).with_name("robot-sim")), "tmaze", "--json", *sim_options.split(), "--"]
    done = subprocess.run([*words, *map(str, command)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not done.stdout:
        raise InputError(f"robot-sim failed: {done.stderr[-300:]}")
    return dict(json.loads(done.stdout))
