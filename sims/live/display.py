"""The dashboard in a window or a video file, fed by the command's telemetry. The window's keyboard is a gamepad."""

import contextlib
import socket
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import msgspec
import pygame
from cv2.typing import MatLike

from firmware_bridge.errors import InputError
from runtime.control.actuator import FORWARD, LEFT, PAUSE, RIGHT
from runtime.control.telemetry import Report
from sims.draw import dashboard
from sims.draw.top_view import pixels
from sims.draw.window import open_window
from sims.people.controls import Controls
from sims.stage import Stage

_RATE_HZ = 15
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_ARROWS = {pygame.K_LEFT: LEFT, pygame.K_RIGHT: RIGHT, pygame.K_UP: FORWARD}
_KEYS = {
    pygame.K_RETURN: "start",
    pygame.K_f: "finish",
    pygame.K_y: "yes",
    pygame.K_n: "no",
    pygame.K_u: "undo",
    pygame.K_q: "quit",
}
_LEGEND = "Enter start   hold Space + arrows drive   F finish   Y keep   N discard   U undo   Q quit"
_TAP_S = 0.1


class Display:
    def __init__(
        self,
        stage: Stage,
        window: bool,
        video: Path | None,
        keys: Callable[[Controls], None] | None,
    ) -> None:
        self._stage, self._window = stage, window
        self._picture = stage.picture()
        self._keys = keys if window else None
        self._tapped_s: dict[int, float] = {}
        self._report: Report | None = None
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        pygame.font.init()
        size = dashboard.SIZE
        self._surface = open_window(size, "robot-sim", "use --video FILE instead") if window else pygame.Surface(size)
        self._video = _open_video(video) if video else None
        self._due_s = time.monotonic()

    def refresh(self, picture: MatLike) -> bool:
        """Call it often, with the camera's newest picture. False when the user closes the window."""
        self._picture = picture
        events = pygame.event.get() if self._window else []
        if self._keys:
            self._keys(self._controls(events))
        if time.monotonic() >= self._due_s:
            self._draw()
        return not any(event.type == pygame.QUIT for event in events)

    def _controls(self, events: list[pygame.event.Event]) -> Controls:
        now_s, held = time.monotonic(), pygame.key.get_pressed()
        self._tapped_s |= {event.key: now_s for event in events if event.type == pygame.KEYDOWN}
        names = (name for key, name in _KEYS.items() if held[key] or now_s - self._tapped_s.get(key, 0.0) < _TAP_S)
        pressed = Controls.pressing(*names)
        if not held[pygame.K_SPACE]:
            return pressed
        driving = Controls.driving(next((action for key, action in _ARROWS.items() if held[key]), PAUSE))
        return driving._replace(buttons=driving.buttons | pressed.buttons)

    def _draw(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while data := self._socket.recv(65536):
                with contextlib.suppress(msgspec.DecodeError):  # JSON has no NaN.
                    self._report = msgspec.json.decode(data, type=Report)
        dashboard.draw(self._surface, self._stage, self._picture, self._report, _LEGEND if self._keys else "")
        if self._window:
            pygame.display.flip()
        image = cv2.cvtColor(pixels(self._surface), cv2.COLOR_RGB2BGR) if self._video else None
        now_s = time.monotonic()
        while self._due_s <= now_s:  # When late, frames repeat, so that the video keeps real time.
            self._due_s += 1 / _RATE_HZ
            if self._video and image is not None:
                self._video.write(image)

    def close(self) -> None:
        self._draw()
        if self._video:
            self._video.release()
        self._socket.close()
        pygame.display.quit()


def _open_video(path: Path) -> cv2.VideoWriter:
    if codec := _CODECS.get(path.suffix.lower()):
        video = cv2.VideoWriter(
            str(path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), _RATE_HZ, dashboard.SIZE
        )
        if video.isOpened():
            return video
    raise InputError(f"cannot write the video {path}; name an .mp4 or .avi file in a folder that exists")
