"""robot-sim's window on a virtual screen, with real key presses."""

import os
import shutil
import subprocess
import time

import pytest
from support import BIN

from runtime.control.actuator import FINISH, FORWARD, LEFT, PAUSE
from runtime.episodes import reader


@pytest.fixture
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs the packages xvfb and xdotool")
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SDL_", "WAYLAND_"))}
        yield inherited | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


def test_a_demonstration_is_recorded_from_the_keyboard(screen, tmp_path):
    record = ["robot-record", "demos", "--episodes", "1", "--max-time", "30"]
    words = ["timeout", "60", BIN / "robot-sim", "tmaze", "--window", "--", *record]
    with subprocess.Popen(words, cwd=tmp_path, env=screen, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as sim:

        def after(prompt, keys):
            assert any(prompt in line.decode() for line in sim.stderr)
            time.sleep(0.2)
            subprocess.run(["xdotool", *keys.split()], env=screen, check=True)

        after("line the robot up", "mousemove 700 450 key Return")
        after("pad: pause", "keydown space sleep 0.5 keydown Up")
        after("pad: forward", "keyup Up keydown Left")
        after("pad: left", "keyup Left key f keyup space")
        after("Keep it?", "key y")
        assert sim.wait() == 0
    actions = [tick.action for tick in reader.read(tmp_path / "demos/episode-0001.mcap").ticks]
    assert list(dict.fromkeys(actions)) == [PAUSE, FORWARD, LEFT, FINISH]
