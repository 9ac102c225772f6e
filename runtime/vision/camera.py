"""A camera that always yields its newest frame."""

import math
import os
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
from cv2.typing import MatLike
from msgspec import structs

from firmware_bridge.errors import InputError
from runtime.vision.calibration import Lens

_OPEN_TIMEOUT_MS = 4000
_READ_TIMEOUT_MS = 1000
_FIRST_FRAME_S = 8.0
_RETRY_S = 0.1
_SETTLE_S = 0.25
_MANUAL_EXPOSURE, _AUTOMATIC_EXPOSURE = 1, 3
_LONGEST_EXPOSURE = 660  # in 100 µs: still 15 frames a second
_EXPOSURE_ROUNDS, _FRAMES_TO_OBEY = 6, 6


class Frame(NamedTuple):
    time_s: float
    image: MatLike  # BGR


class Camera(Protocol):
    @property
    def frame_s(self) -> float:
        """When the newest frame arrived."""

    def newest(self) -> Frame: ...


class CaptureCamera:
    """A device index or path, a URL or a video file. A thread drains it, because OpenCV yields the oldest frame."""

    def __init__(self, source: str, lens: Lens) -> None:
        self.source = source
        self.frames = 0
        self.frame_s = -math.inf
        self._lens = lens
        self._is_device = source.isdecimal() or Path(source).is_char_device()
        self._is_file = Path(source).is_file()
        self._frame: Frame | None = None
        self._lock_wanted = False
        self._tried, self._locked, self._closing = threading.Event(), threading.Event(), threading.Event()
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        # FFmpeg would otherwise study a stream for seconds before it yields a frame.
        if not self._is_file:
            os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "probesize;32|analyzeduration;1")
        self._thread = threading.Thread(target=self._drain, name="camera", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Wait for the first frame."""
        self._tried.wait(_FIRST_FRAME_S)
        if self._frame is None:
            raise InputError(
                f"no picture from the camera {self.source}; plug it in, close other programs that use it, "
                "or give --camera an index, a device, a URL or a video file"
            )

    def newest(self) -> Frame:
        assert self._frame is not None
        return self._frame

    def snapshot(self) -> MatLike:
        """A picture taken after this call, once the camera's pipeline has emptied."""
        asked_s = time.monotonic()
        while self.frame_s < asked_s + _SETTLE_S:
            if time.monotonic() - asked_s > _FIRST_FRAME_S or not self._thread.is_alive():
                raise InputError(f"the camera {self.source} stopped giving pictures; check its cable, then start again")
            time.sleep(_RETRY_S)
        return self.newest().image

    def lock(self) -> Lens:
        """Hold exposure and white balance where they are. The result has those that the camera agreed to hold."""
        self._lock_wanted = True
        self._locked.wait(_FIRST_FRAME_S)
        return self._lens

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_OPEN_TIMEOUT_MS / 1000)  # Exiting during a read can abort the process.

    def _drain(self) -> None:
        while not self._closing.is_set():
            capture = self._open()
            try:
                self._read_until_failure(capture)
            finally:
                capture.release()
                self._tried.set()
            if self._is_file or self._frame is None:
                return
            self._closing.wait(_RETRY_S)  # A capture that has failed once stays failed, so open another.

    def _read_until_failure(self, capture: cv2.VideoCapture) -> None:
        period_s = 1 / (capture.get(cv2.CAP_PROP_FPS) or 30) if self._is_file else 0.0
        due_s = time.monotonic()
        while not self._closing.wait(max(0.0, due_s - time.monotonic())):
            ok, image = capture.read()
            if not ok:
                return
            self._frame = Frame(time.monotonic(), image)
            self.frame_s = self._frame.time_s
            self.frames += 1
            self._tried.set()
            due_s += period_s
            if self._lock_wanted and not self._locked.is_set():
                if self._is_device:
                    self._lens = match_brightness(capture, hold_settings(capture, self._lens), image)
                self._locked.set()

    def _open(self) -> cv2.VideoCapture:
        if not self._is_device:
            limits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                _OPEN_TIMEOUT_MS,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                _READ_TIMEOUT_MS,
            ]
            return cv2.VideoCapture(self.source, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY  # GStreamer would ignore the settings.
        capture = cv2.VideoCapture(int(self.source) if self.source.isdecimal() else self.source, backend)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, 640)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 480)
        apply_settings(capture, self._lens)
        return capture


def apply_settings(capture: cv2.VideoCapture, lens: Lens) -> None:
    """Set a device as calibrated. Automatic modes are set too, since a device may remember its last user's."""
    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _AUTOMATIC_EXPOSURE if lens.exposure is None else _MANUAL_EXPOSURE)
    if lens.exposure is not None:
        capture.set(cv2.CAP_PROP_EXPOSURE, lens.exposure)
    capture.set(cv2.CAP_PROP_AUTO_WB, float(lens.white_balance_k is None))
    if lens.white_balance_k is not None:
        capture.set(cv2.CAP_PROP_WB_TEMPERATURE, lens.white_balance_k)


def hold_settings(capture: cv2.VideoCapture, lens: Lens) -> Lens:
    exposure, balance = capture.get(cv2.CAP_PROP_EXPOSURE), capture.get(cv2.CAP_PROP_WB_TEMPERATURE)
    apply_settings(capture, Lens(lens.field_of_view_deg, exposure, balance))
    held = Lens(
        lens.field_of_view_deg,
        exposure if exposure > 0 and capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) == _MANUAL_EXPOSURE else None,
        balance if balance > 0 and capture.get(cv2.CAP_PROP_AUTO_WB) == 0 else None,
    )
    apply_settings(capture, held)
    return held


def match_brightness(capture: cv2.VideoCapture, lens: Lens, wanted: MatLike) -> Lens:
    """Adjust a held exposure until the picture is as bright as `wanted`.

    In automatic mode a camera may report its last manual exposure, and not the one that it is using.
    """
    for _ in range(_EXPOSURE_ROUNDS):
        if lens.exposure is None:
            break
        ok, image = [capture.read() for _ in range(_FRAMES_TO_OBEY)][-1]
        ratio = (sum(cv2.mean(wanted)) + 1) / (sum(cv2.mean(image)) + 1) if ok else 1.0
        if abs(ratio - 1) < 0.1:
            break
        lens = structs.replace(lens, exposure=min(max(1, round(lens.exposure * ratio)), _LONGEST_EXPOSURE))
        apply_settings(capture, lens)
    return lens
