"""Injecting one fault into a run, and timing the response at the emulated base."""

import contextlib
import random
import signal
import threading
import time
from typing import Any

import psutil

from sims.live import inside
from sims.live.camera_server import CameraServer
from sims.live.mailbox import Mailbox
from sims.live.serial_server import SerialServer
from sims.stage import Stage

_SWITCHES = {
    "bumper": ("bumper", 2),
    "cliff": ("cliff", 4),
    "wheel-drop": ("wheel_drop", 3),
    "overcurrent": ("overcurrent", 1),
    "button": ("buttons", 1),
}
_FROM_THE_START = {"battery": ("battery_dv", 130), "charger": ("charger", 22)}
_SIGNALS = {
    "sigint": signal.SIGINT,
    "sigterm": signal.SIGTERM,
    "sighup": signal.SIGHUP,
    "kill": signal.SIGKILL,
    "segfault": signal.SIGSEGV,
}
_LIMITS = {"time-limit": {"ROBOT_MAX_TIME": "2"}, "distance-limit": {"ROBOT_MAX_DISTANCE": "0.5"}}
_GAP_S = 1.0


class Injector:
    def __init__(
        self, fault: str, after_s: float, stage: Stage, base: SerialServer, camera: CameraServer, box: Mailbox
    ) -> None:
        self.fault = fault
        self.environment = _LIMITS.get(fault, {})
        self.is_inside = fault in inside.POLICY_FAULTS + inside.DISK_FAULTS
        self._after_s = after_s + random.Random(stage.seed).uniform(0, 0.1)  # anywhere within a tick
        self._stage, self._base, self._camera, self._box = stage, base, camera, box
        box.fault = fault.encode()
        if fault in _FROM_THE_START:
            setattr(stage.firmware.switches, *_FROM_THE_START[fault])

    def start(self, command_pid: int) -> None:
        if self.fault not in _FROM_THE_START and self.fault not in _LIMITS:
            threading.Thread(target=self._run, args=(command_pid,), name="fault", daemon=True).start()

    def _run(self, command_pid: int) -> None:
        while not self._base.moving:
            time.sleep(0.01)
        with contextlib.suppress(psutil.NoSuchProcess):
            family = psutil.Process(command_pid).children(recursive=True)
            guardian = next((p for p in family if any(word.endswith("guardian.py") for word in p.cmdline())), None)
            # The command may be a shell around the runtime.
            runtime = psutil.Process(guardian.ppid() if guardian else command_pid)
            time.sleep(self._after_s)
            self._strike(runtime, guardian)

    def _strike(self, runtime: psutil.Process, guardian: psutil.Process | None) -> None:
        fault, box = self.fault, self._box
        if self.is_inside:
            box.triggered = True
            return
        if fault in _SWITCHES:
            self._stage.watchers.append(self._flip_switch)
            return
        box.struck_s = time.monotonic()
        if fault in _SIGNALS:
            runtime.send_signal(_SIGNALS[fault])
        elif fault == "guardian" and guardian:
            guardian.kill()
        elif fault == "unplug":
            self._base.unplugged = True
        elif fault == "freeze":
            runtime.suspend()
            time.sleep(_GAP_S)
            runtime.resume()
        elif fault.startswith(("camera", "feedback")):
            device = self._camera if fault.startswith("camera") else self._base
            device.stalled = True
            time.sleep(_GAP_S)
            device.stalled = fault.endswith("lost")

    def _flip_switch(self) -> None:
        """For 0.1 s, from the packet that is about to be sent."""
        self._box.struck_s = self._box.struck_s or time.monotonic()
        name, value = _SWITCHES[self.fault]
        setattr(self._stage.firmware.switches, name, value * (time.monotonic() - self._box.struck_s < 0.1))

    def report(self) -> dict[str, Any]:
        """`stop_ms` runs from the fault to the first zero command; `drove_on_ms`, to the next motion, if any."""
        struck_s = self._box.struck_s
        later = [
            (round(1000 * (time_s - struck_s), 1), moving)
            for time_s, moving in self._base.changes
            if 0 < struck_s <= time_s
        ]
        return {
            "name": self.fault,
            "stop_ms": next((ms for ms, moving in later if not moving), None),
            "drove_on_ms": next((ms for ms, moving in later if moving), None),
        }
