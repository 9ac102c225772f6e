"""Running a command against the emulated robot."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from firmware_bridge.errors import InputError
from sims.live import hook, mailbox
from sims.live.camera_server import CameraServer
from sims.live.injector import Injector
from sims.live.serial_server import SerialServer
from sims.people.card_holder import hold_cards
from sims.people.controls import Controls
from sims.people.person import Person
from sims.stage import Stage


@dataclass(frozen=True)
class Extras:
    fault: str | None = None
    fault_after_s: float = 1.0
    person: str | None = None
    wrong_turn: int | None = None
    window: bool = False
    video: Path | None = None


def simulate(stage: Stage, command: Sequence[str], extras: Extras, stdout: IO[bytes] | None) -> dict[str, Any]:
    """The command's exit status, and where the robot really went."""
    sys.setswitchinterval(0.001)  # The base's thread must keep time while others draw.
    with ExitStack() as stack:
        box_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "mailbox")
        box = mailbox.attach(box_path)

        def show(controls: Controls) -> None:
            box.x, box.y, box.buttons = controls[:3]

        holds_cards = extras.person == "card-holder"
        if extras.person and not holds_cards:
            Person(stage, extras.person, show, extras.wrong_turn)
        box.has_pad = bool(extras.person or extras.window) and not holds_cards
        env, display = dict(os.environ), None
        if extras.window or extras.video:
            from sims.live.display import Display

            keys = None if extras.person else show
            display = stack.enter_context(closing(Display(stage, extras.window, extras.video, keys)))
            env["ROBOT_TELEMETRY"] = display.address
        base = stack.enter_context(closing(SerialServer(stage)))
        camera = stack.enter_context(closing(CameraServer(stage.picture)))
        env |= {"ROBOT_PORT": base.path, "ROBOT_CAMERA": camera.url}
        env["no_proxy"] = ",".join(filter(None, ("127.0.0.1", env.get("no_proxy"))))
        # Commands installed beside robot-sim are found even if their environment is not activated.
        env["PATH"] = os.pathsep.join((env.get("PATH", ""), str(Path(sys.executable).parent)))
        injector = Injector(extras.fault, extras.fault_after_s, stage, base, camera, box) if extras.fault else None
        env |= injector.environment if injector else {}
        if box.has_pad or (injector and injector.is_inside):
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (hook.__path__[0], env.get("PYTHONPATH"))))
            env[mailbox.VARIABLE] = str(box_path)

        pipe = subprocess.PIPE if holds_cards else None
        try:
            child = subprocess.Popen(command, env=env, stdin=pipe, stdout=stdout, stderr=pipe)
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}; check the command after --") from error
        stack.callback(child.wait)
        stack.callback(child.terminate)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, lambda n, _: child.send_signal(n)))
        if injector:
            injector.start(child.pid)
        if holds_cards:
            helper = threading.Thread(target=hold_cards, args=(stage, child.stderr, child.stdin), daemon=True)
            helper.start()
            stack.callback(helper.join, 1.0)

        while child.poll() is None or base.moving:
            if display and not display.refresh(camera.picture):
                child.send_signal(signal.SIGINT)
            time.sleep(0.02)
    stage.coast()
    trials = stage.results()
    return trials[-1] | {
        "exit_status": child.returncode if child.returncode >= 0 else 128 - child.returncode,
        "trials": trials,
        "fault": injector.report() if injector else None,
        "longest_silence_ms": round(1000 * base.longest_silence_s, 1),
        "bad_checksums": stage.firmware.bad_checksums,
    }
