"""The terminal. A thread does the writing, because a stalled SSH connection blocks whoever writes to it."""

import contextlib
import os
import select
import shutil
import termios
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

_KEYS = {"": "start", "y": "yes", "n": "no", "u": "undo", "q": "quit"}
_STDIN, _STDERR = 0, 2


class Console:
    def __init__(self) -> None:
        self.status: Callable[[], str] = str
        self._live = os.isatty(_STDERR)
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._typed = b""
        self._thread = threading.Thread(target=self._serve, name="console", daemon=True)
        self._thread.start()

    def say(self, line: str) -> None:
        self._lines.put(line)

    def forget_keys(self) -> None:
        """Drop what was typed earlier, so that a stray Enter starts no robot."""
        if os.isatty(_STDIN):
            with contextlib.suppress(termios.error):
                termios.tcflush(_STDIN, termios.TCIFLUSH)

    def keys(self) -> list[str]:
        """The button that a line typed on standard input stands for, if one is waiting."""
        with contextlib.suppress(OSError):
            while select.select([_STDIN], [], [], 0)[0] and (key := os.read(_STDIN, 1)):
                if key != b"\n":
                    self._typed += key
                    continue
                line, self._typed = self._typed.decode(errors="replace").strip().lower()[:1], b""
                return [_KEYS[line]] if line in _KEYS else []
        return []

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(1.0)

    def _serve(self) -> None:
        erase = "\r\x1b[K" if self._live else ""
        shown = ""
        while True:
            try:
                line = self._lines.get(timeout=0.1 if self._live else 1.0)
            except Empty:
                status = self.status()
                if self._live:
                    self._write(erase + status[: shutil.get_terminal_size().columns - 1])
                elif status and status != shown:
                    self._write(status + "\n")
                shown = status
                continue
            self._write(erase if line is None else f"{erase}{line}\n")
            if line is None:
                return

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # The terminal may have hung up.
            os.write(_STDERR, text.encode(errors="replace"))
