"""The emulated camera, as MJPEG over HTTP on loopback."""

import contextlib
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from cv2.typing import MatLike

from runtime.vision import photos

# Without the length, a reader only knows that a frame has ended when the next one begins.
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class CameraServer:
    def __init__(self, take_picture: Callable[[], MatLike], rate_hz: float = 30.0) -> None:
        self.stalled = False
        self.picture = take_picture()
        self._take_picture, self._period_s = take_picture, 1 / rate_hz
        self._jpeg = b""
        self._fresh = threading.Condition()
        self._closing = threading.Event()
        stream = self._stream

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                with contextlib.suppress(OSError):
                    self.send_response(200)
                    self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                    self.end_headers()
                    stream(self.wfile.write)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/camera.mjpg"
        self._filming = threading.Thread(target=self._film, name="film", daemon=True)
        self._filming.start()
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="http", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._filming.join()
        self._server.shutdown()
        self._server.server_close()

    def _film(self) -> None:
        due_s = time.monotonic()
        while not self._closing.wait(max(0.0, due_s - time.monotonic())):
            due_s = max(due_s + self._period_s, time.monotonic())
            self.picture = self._take_picture()
            jpeg = photos.encode(self.picture)
            if not self.stalled:
                with self._fresh:
                    self._jpeg = jpeg
                    self._fresh.notify_all()

    def _stream(self, write: Callable[[bytes], object]) -> None:
        while not self._closing.is_set():
            with self._fresh:
                jpeg = self._jpeg if self._fresh.wait(0.5) else None
            if jpeg:
                write(_PART % (len(jpeg), jpeg))
