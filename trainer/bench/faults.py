"""How long each fault takes to stop the wheels, seen from the emulated base."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from joblib import cpu_count

from trainer.bench.live import under_sim
from trainer.bench.runner import Findings, Row, Runner

_TARGETS_MS = {
    **dict.fromkeys(("bumper", "cliff", "wheel-drop", "overcurrent", "button"), 40),
    **dict.fromkeys(("sigint", "sigterm", "sighup", "exception", "kill", "segfault"), 50),
    "guardian": 150,
    **dict.fromkeys(("freeze", "hang"), 250),
    **dict.fromkeys(("camera-gap", "feedback-gap"), 300),
    "nan": 100,
}
_TRIES = 20


class Response(NamedTuple):
    stop_ms: float | None
    drove_on: bool
    exit_status: int


def time_fault(fault: str, busy: bool, seed: int) -> Response:
    with ExitStack() as stack:
        logs = stack.enter_context(tempfile.TemporaryDirectory())
        for _ in range(cpu_count() * busy):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        # The limit only ends the runs that rightly drive on after a gap.
        run = ("robot-run", "--policy", "tmaze", "--countdown", 0, "--log-dir", logs, "--max-time", 2)
        report = under_sim(f"--seed {seed} --fault {fault} --fault-after 0.2", *run)
    return Response(report["fault"]["stop_ms"], report["fault"]["drove_on_ms"] is not None, report["exit_status"])


def faults(runner: Runner) -> Findings:
    tries, loads = range(runner.count(_TRIES)), {"idle": False, "busy": True}
    jobs = {
        (fault, load, seed): partial(time_fault, fault, busy, seed)
        for load, busy in loads.items()
        for seed in tries
        for fault in _TARGETS_MS
    }
    found = runner.run(jobs, "faults", alone=True)
    rows = []
    for fault, target_ms in _TARGETS_MS.items():
        row: Row = {"fault": fault, "target ms": target_ms}
        for load in loads:
            times = [found[fault, load, seed].stop_ms for seed in tries]
            row[f"worst ms, {load}"] = None if None in times else max(filter(None, times), default=0.0)
        every = [found[fault, load, seed] for load in loads for seed in tries]
        drove_on = f"{sum(response.drove_on for response in every)}/{len(every)}"
        rows.append(row | {"drove on": drove_on, "exit": sorted({response.exit_status for response in every})})
    return Findings(rows)
