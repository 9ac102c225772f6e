"""The hil suite's way to a real base, with robot-sim's pseudo-terminal standing in for one."""

import os
import select
import shlex
import shutil
import sys
from subprocess import run

from support import ROOT, simulated

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -m hil -q -p no:cacheprovider"
RASH = """
import pytest

@pytest.mark.hil
def test_rash(robot):
    robot.base.drive(0.3, 0, robot.clock())
"""


def on_the_port(options, environment=""):
    return simulated(ROOT, "", "sh", "-c", f'{environment} {PYTEST} --port="$ROBOT_PORT" {options}')


def test_without_the_typed_flag_nothing_moves_the_base_not_even_a_test_that_forgets_to_ask(tmp_path):
    (tmp_path / "hil").mkdir()
    shutil.copy(ROOT / "tests/hil/conftest.py", tmp_path / "hil")
    (tmp_path / "hil/test_rash.py").write_text(RASH)
    paths = f"-c pyproject.toml tests/hil {shlex.quote(str(tmp_path))}"
    report = on_the_port(paths, "PYTEST_ADDOPTS=--allow-motion ALLOW_MOTION=1 ROBOT_ALLOW_MOTION=1")
    assert "1 failed, 5 passed, 5 skipped" in report["output"], report["output"]
    assert "tried to move the base" in report["output"]
    assert (report["travelled_m"], report["most_turned_deg"], report["longest_silence_ms"]) == (0, 0, 0)


def test_the_flag_lets_it_move():
    report = on_the_port("--allow-motion -k 'follow and forward'")
    assert "1 passed" in report["output"] and report["travelled_m"] > 0.1, report["output"]


def test_robot_port_alone_reaches_no_base():
    master, slave = os.openpty()
    env = os.environ | {"ROBOT_PORT": os.ttyname(slave)}
    assert run(f"{PYTEST} -k answers", shell=True, cwd=ROOT, env=env).returncode == 0
    assert not select.select([master], [], [], 0)[0]
    os.close(master)
    os.close(slave)
