"""What the commands do to their own process."""

import subprocess
import sys

from support import SHIPPED, simulated

WATCH = """
import os, sys, threading

def watch(event, args):
    if event in ("os.putenv", "os.unsetenv") and {"camera", "film"} & {thread.name for thread in threading.enumerate()}:
        print("set too late:", args[0], file=sys.stderr)

sys.addaudithook(watch)
"""


def test_robot_run_sets_no_environment_variable_while_the_camera_thread_may_read_them(tmp_path):
    script = WATCH + "from runtime.cli.run import main; main()"
    options = ("--policy", SHIPPED, "--json", "--pad", "--countdown", 0, "--max-time", 0.3)
    report = simulated(tmp_path, "", sys.executable, "-c", script, *options)
    assert report["output"]["fault"] == "time_limit" and "set too late" not in report["stderr"]


def test_nor_does_robot_sim_when_it_opens_a_window(screen):
    script = WATCH + "from sims.cli.simulate import main; main()"
    words = [sys.executable, "-c", script, "tmaze", "--window", "--", "true"]
    done = subprocess.run(words, env=screen, capture_output=True, text=True)
    assert done.returncode == 0 and "set too late" not in done.stderr


def test_a_policy_leaves_no_telemetry_in_the_home_folder(tmp_path):
    script = "from runtime import Policy; Policy.load('tmaze')"
    subprocess.run([sys.executable, "-c", script], env={"HOME": str(tmp_path)}, check=True)
    assert not any(tmp_path.iterdir())
