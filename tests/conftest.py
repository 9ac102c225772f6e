import os
import shutil
import subprocess

import cv2
import pytest
from hypothesis import HealthCheck, settings
from support import SHIPPED

from runtime import Policy

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
cv2.setNumThreads(1)


def pytest_addoption(parser):
    group = parser.getgroup("hil", "hardware in the loop")
    group.addoption("--port", help="run the hil tests on the base at this serial port; write it as --port=/dev/kobuki")
    group.addoption("--allow-motion", action="store_true", help="let those tests move that base")


def pytest_ignore_collect(collection_path, config):
    """The robot's computer has no PyTorch, so `-m hil` must not even import the other tests."""
    is_other = collection_path.is_file() and collection_path.parent.name != "hil"
    return (config.option.markexpr == "hil" and is_other) or None


@pytest.fixture
def policy():
    return Policy.load(SHIPPED)


@pytest.fixture(scope="session")
def logged(tmp_path_factory):
    """Episodes that tests may read but not change, each made when first asked for."""
    from logs import Library

    return Library(tmp_path_factory.mktemp("logged"))


@pytest.fixture
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs the packages xvfb and xdotool")
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SDL_", "WAYLAND_"))}
        yield inherited | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()
