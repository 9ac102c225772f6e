import itertools
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from firmware_bridge.errors import InputError
from runtime.vision.calibration import Lens
from runtime.vision.camera import CaptureCamera, hold_settings, match_brightness
from sims.live.camera_server import CameraServer


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def stream():
    """Each frame's brightness is its number."""
    numbers = itertools.count()
    server = CameraServer(lambda: np.full((48, 64, 3), next(numbers) % 256, np.uint8))
    with closing(server), closing(CaptureCamera(server.url, Lens())) as camera:
        camera.wait()
        yield server, camera


def test_frames_grow_no_older_when_a_minute_of_them_is_read_at_a_third_of_their_rate():
    """At twenty times life's pace. Frames that queued would end 1,200 behind: 150 steps of brightness."""
    numbers = itertools.count()
    server = CameraServer(lambda: np.full((48, 64, 3), min(255, next(numbers) // 8), np.uint8), rate_hz=600)
    with closing(server), closing(CaptureCamera(server.url, Lens())) as camera:
        camera.wait()
        while server.picture[0, 0, 0] < 1800 // 8:
            time.sleep(3 / 600)
            brightness = camera.newest().image[0, 0, 0]
    assert brightness > 1800 // 8 - 25


def test_a_stalled_stream_is_opened_again(stream):
    server, camera = stream
    server.stalled = True
    until(lambda: time.monotonic() - camera.frame_s > 1.5)
    frames, server.stalled = camera.frames, False
    until(lambda: camera.frames > frames + 5)
    assert camera.newest().image[0, 0, 0] > 40


def test_a_video_file_plays_once_at_its_own_rate(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48))
    for _ in range(11):
        video.write(np.zeros((48, 64, 3), np.uint8))
    video.release()
    start_s = time.monotonic()
    with closing(CaptureCamera(str(tmp_path / "a clip.avi"), Lens())) as camera:
        until(lambda: camera.frames == 11)
        assert camera.frame_s - start_s >= 0.5


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("source", ["no such file", "/dev/null"])
def test_a_missing_camera_gets_a_remedy(source):
    with closing(CaptureCamera(source, Lens())) as camera, pytest.raises(InputError, match="--camera"):
        camera.wait()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("lens", [Lens(), Lens(60, 156, 4600)])
def test_opencv_accepts_every_call_made_on_a_device(stream, monkeypatch, lens):
    """The capture is OpenCV's own, but on a stream, since there is no webcam to open."""
    real = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: real(stream[0].url, cv2.CAP_FFMPEG))
    with closing(CaptureCamera("0", lens)) as camera:
        camera.wait()
        assert camera.lock() == Lens() and camera.snapshot().shape == (48, 64, 3)


class Webcam(dict):
    """Its exposure can be set only in manual mode, and its white balance not at all."""

    def set(self, key, value):
        cv2.VideoCapture().set(key, value)  # It raises for a value that OpenCV would not take.
        if key == cv2.CAP_PROP_AUTO_EXPOSURE or (
            key == cv2.CAP_PROP_EXPOSURE and self[cv2.CAP_PROP_AUTO_EXPOSURE] == 1
        ):
            self[key] = value


def test_only_the_settings_that_a_camera_really_holds_are_recorded():
    webcam = Webcam(
        {
            cv2.CAP_PROP_AUTO_EXPOSURE: 3,
            cv2.CAP_PROP_EXPOSURE: 156,
            cv2.CAP_PROP_AUTO_WB: 1,
            cv2.CAP_PROP_WB_TEMPERATURE: 4600,
        }
    )
    assert hold_settings(webcam, Lens()) == Lens(60, 156, None)
    assert webcam[cv2.CAP_PROP_AUTO_EXPOSURE] == 1


@pytest.mark.parametrize(("reported", "held"), [(20, 200), (200, 200), (600, 200)])
def test_a_held_exposure_keeps_the_brightness_that_the_automatic_one_gave(reported, held):
    def picture(exposure):
        return np.full((4, 4, 3), min(255, 120 * (exposure / 200) ** 0.6), np.uint8)

    webcam = Webcam({cv2.CAP_PROP_AUTO_EXPOSURE: 1, cv2.CAP_PROP_EXPOSURE: reported})
    webcam.read = lambda: (True, picture(webcam[cv2.CAP_PROP_EXPOSURE]))
    lens = match_brightness(webcam, Lens(60, reported), picture(held))
    assert lens.exposure == webcam[cv2.CAP_PROP_EXPOSURE] == pytest.approx(held, rel=0.2)
