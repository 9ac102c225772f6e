"""What the commands share: options, exit statuses and the way errors are shown."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from firmware_bridge.errors import InputError

CHECK_FAILED, BAD_INPUT, STOPPED = 1, 2, 3

_EXTRAS = {
    "teleop": ("pygame",),
    "sim": ("gymnasium", "joblib", "matplotlib", "psutil", "tqdm"),
    "train": ("torch", "onnx", "onnxscript"),
    "minigrid": ("minigrid",),
    "dask": ("dask", "distributed"),
}


class Command(click.Command):
    """Shows bad input as one line, and exits with the status that the callback returns."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        click.version_option(package_name="memnav", message="memnav %(version)s")(self)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Our work is many small operations: library thread pools only add delay and take the other core.
        for name, value in (("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("OPENCV_FOR_THREADS_NUM", "1")):
            os.environ.setdefault(name, value)
        os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            sys.exit(super().main(*args, **kwargs, standalone_mode=False))  # type: ignore[call-overload]
        except click.Abort:
            echo("Interrupted.", err=True)
            sys.exit(130)
        except click.NoSuchOption as error:
            runs_another = any(parameter.name == "command" for parameter in self.params)
            message = f"{error.format_message()} {'Put -- before the command to run. ' * runs_another}See --help."
        except click.ClickException as error:
            message = f"{error.format_message()} See --help."
        except InputError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            message = self._missing_extra(error)
        echo(f"Error: {' '.join(message.split())}", err=True)
        sys.exit(BAD_INPUT)

    def _missing_extra(self, error: ModuleNotFoundError) -> str:
        module = (error.name or "").partition(".")[0]
        extra = next((extra for extra, modules in _EXTRAS.items() if module in modules), None)
        if extra is None:
            raise error
        # Name the extra that brings everything this command needs, not only the first module that it missed.
        if extra in ("teleop", "sim"):
            extra = {"sims": "sim", "trainer": "train"}.get(self.callback.__module__.partition(".")[0], extra)
        return f"{module} is not installed; in memnav's folder, run: pip install '.[{extra}]'"


class Number(click.FloatRange):
    """A range that also refuses NaN, which passes every comparison's negation."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number


def echo(text: str, err: bool = False) -> None:
    """Print, unless the terminal has hung up."""
    with contextlib.suppress(OSError):
        click.echo(text, err=err)


def report(as_json: bool, document: object, text: str) -> None:
    echo(json.dumps(document, default=str) if as_json else text)


def options[F: Callable[..., Any]](*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


PATH = click.Path(path_type=Path)
SEED = click.IntRange(0, 2**52)
POSITIVE = Number(min=0, min_open=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on standard output.")
seed_option = click.option("--seed", type=SEED, default=0, show_default=True, help="Seeds everything that is random.")
calibration_option = click.option(
    "--calibration", type=PATH, help="A file from robot-calibrate.  [default: built-in red, green and blue]"
)
port_option = click.option(
    "--port", envvar="ROBOT_PORT", show_envvar=True, help="The base's serial port.  [default: found by USB]"
)
camera_option = click.option(
    "--camera",
    envvar="ROBOT_CAMERA",
    show_envvar=True,
    default="0",
    show_default=True,
    help="An index, a device, a URL or a video file.",
)
driving_options = options(
    port_option,
    camera_option,
    calibration_option,
    click.option(
        "--max-time",
        envvar="ROBOT_MAX_TIME",
        type=POSITIVE,
        default=300.0,
        show_default=True,
        metavar="S",
        help="Stop a run after this many seconds.",
    ),
    click.option(
        "--max-distance",
        envvar="ROBOT_MAX_DISTANCE",
        type=POSITIVE,
        default=50.0,
        show_default=True,
        metavar="M",
        help="Stop a run after this many metres.",
    ),
    click.option(
        "--telemetry", envvar="ROBOT_TELEMETRY", metavar="HOST:PORT", help="Send each tick there as JSON over UDP."
    ),
)


def countdown_option[F: Callable[..., Any]](default_s: float) -> Callable[[F], F]:
    return click.option(
        "--countdown",
        type=Number(0, 60),
        default=default_s,
        show_default=True,
        metavar="S",
        help="Seconds of beeps before the robot moves.",
    )
