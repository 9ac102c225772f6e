"""Checks of all that a run needs. Each stands alone, so one failing device hides no other."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from firmware_bridge.errors import InputError
from runtime.control.gate import Limits
from runtime.control.pad import Gamepad
from runtime.control.pilot import signs_for
from runtime.policy.session import Policy
from runtime.setup import disk
from runtime.setup.base_checks import check_base
from runtime.setup.findings import Finding
from runtime.vision.calibration import BUILT_IN, Calibration, load
from runtime.vision.camera import CaptureCamera
from runtime.vision.detector import Detector, describe

_WATCH_S = 1.5
_ENOUGH_FRAMES_HZ = 10  # one for each tick
_DARKEST = 20
_LEAST_MB, _AMPLE_MB = 100, 1000
_TIMED_TICKS, _TIMING_S = 100, 2.0


def check_all(
    port: str | None, camera: str, calibration: Path | None, policy: str | None, log_dir: Path
) -> Iterator[Finding]:
    yield from check_base(port)
    try:
        room = load(calibration)
        yield Finding("calibration", "ok", f"{calibration or 'built in'}: {', '.join(room.signs)}")
    except InputError as error:
        room = None
        yield Finding.failure("calibration", error)
    yield _attempt("camera", lambda: _camera(camera, room or BUILT_IN))
    yield _gamepad()
    yield _attempt("disk", lambda: judge_disk(log_dir, disk.free_bytes(log_dir) / 1e6))
    # Before a policy of one's own exists, the shipped one tells the speed, whatever signs it was taught.
    yield _attempt("policy", lambda: _policy(Policy.load(policy or "tmaze"), room if policy else None))


def _attempt(name: str, check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except InputError as error:
        return Finding.failure(name, error)


def _camera(source: str, room: Calibration) -> Finding:
    """With the calibration's settings, because a long exposure lowers the rate."""
    with closing(CaptureCamera(source, room.camera)) as camera:
        camera.wait()
        camera.snapshot()  # The first frames may come in a burst.
        frames, start_s = camera.frames, time.monotonic()
        time.sleep(_WATCH_S)
        rate_hz = (camera.frames - frames) / (time.monotonic() - start_s)
        image = camera.newest().image
    sightings = describe(Detector(room)(image), room.marker.sign)
    detail = f"{image.shape[1]}x{image.shape[0]}, {rate_hz:.0f} frames a second; sees {sightings}"
    return judge_camera(detail, rate_hz, float(np.mean(image)))


def judge_camera(detail: str, rate_hz: float, brightness: float) -> Finding:
    faster = "add light, since a long exposure slows the camera, and give it a USB port of its own"
    if rate_hz < 1.5 / Limits().frame_age_s:
        return Finding("camera", "failed", f"{detail}; at this rate the robot keeps halting", faster)
    if brightness < _DARKEST:
        return Finding("camera", "failed", f"{detail}; the picture is black", "uncover the lens, or add light")
    if round(rate_hz) < _ENOUGH_FRAMES_HZ:
        return Finding("camera", "warning", f"{detail}; at this rate the robot reacts late", faster)
    return Finding("camera", "ok", detail)


def _gamepad() -> Finding:
    """Never a failure: a policy drives without one."""
    if not Gamepad.supported():
        remedy = "to record or take over, run this in memnav's folder: pip install '.[teleop]'"
        return Finding("gamepad", "warning", "pygame is not installed", remedy)
    with closing(Gamepad()) as pad:
        if pad.connected:
            return Finding("gamepad", "ok", pad.name)
    remedy = "to record or take over, plug one in; over SSH, run `sudo usermod -aG input $USER` and log in again"
    return Finding("gamepad", "warning", "none is connected", remedy)


def judge_disk(folder: Path, free_mb: float) -> Finding:
    detail = f"{free_mb / 1000:.2f} GB free for {folder}"
    if free_mb >= _AMPLE_MB:
        return Finding("disk", "ok", detail)
    remedy = "free some space, or log to another disk"
    return Finding("disk", "failed" if free_mb < _LEAST_MB else "warning", detail, remedy)


def _policy(policy: Policy, room: Calibration | None) -> Finding:
    if room:
        signs_for(policy, room)
    blank = np.zeros(len(policy.features), np.float32)
    ticks_s: list[float] = []
    while len(ticks_s) < _TIMED_TICKS and sum(ticks_s) < _TIMING_S:
        start_s = time.perf_counter()
        policy.step(blank)
        ticks_s.append(time.perf_counter() - start_s)
    return judge_policy(policy, float(np.percentile(ticks_s, 95)))


def judge_policy(policy: Policy, tick_s: float) -> Finding:
    """Half of each tick is left for the camera, the detector and the log."""
    period_s = 1 / policy.spec.rate_hz
    detail = f"{policy.name}: {1000 * tick_s:.2f} ms of each {1000 * period_s:.0f} ms tick (95th percentile)"
    if tick_s <= period_s / 2:
        return Finding("policy", "ok", detail)
    remedy = f"close other programs, or export it with fewer than {policy.spec.samples} samples: robot-export --samples"
    return Finding("policy", "failed", detail, remedy)
