"""The emulated Kobuki on a pseudo-terminal, in real time."""

import contextlib
import os
import select
import threading
import time
import tty

from firmware_bridge.kobuki.feedback import PERIOD_S
from sims.stage import Stage


class SerialServer:
    def __init__(self, stage: Stage) -> None:
        self.stalled = self.unplugged = False
        self.changes: list[tuple[float, bool]] = []  # when the wheels were told to move, and to stand
        self.longest_silence_s = 0.0  # between commands, while moving
        self._stage = stage
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path = os.ttyname(self._slave)
        self._heard_s = 0.0
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="base", daemon=True)
        self._thread.start()

    @property
    def moving(self) -> bool:
        return bool(self.changes) and self.changes[-1][1]

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        os.close(self._slave)

    def _serve(self) -> None:
        due_s, unsent = time.monotonic(), b""
        while not (self._closing or self.unplugged):
            due_s += PERIOD_S
            self._listen_until(due_s)
            unsent += self._stage.advance()
            self._note_change()
            if not self.stalled:
                with contextlib.suppress(BlockingIOError):  # With nobody reading, bytes are lost, as on a real line.
                    os.write(self._master, unsent)
                unsent = b""
        self._listen_until(0.0)
        os.close(self._master)
        while not self._closing:
            due_s += PERIOD_S
            time.sleep(max(0.0, due_s - time.monotonic()))
            self._stage.advance()
            self._note_change()

    def _listen_until(self, due_s: float) -> None:
        while select.select([self._master], [], [], max(0.0, due_s - time.monotonic()))[0]:
            self._stage.firmware.receive(os.read(self._master, 4096))
            now_s = time.monotonic()
            if self.moving:
                self.longest_silence_s = max(self.longest_silence_s, now_s - self._heard_s)
            self._heard_s = now_s
            self._note_change()

    def _note_change(self) -> None:
        if (moving := self._stage.firmware.targets_mm_s != (0, 0)) != self.moving:
            self.changes.append((time.monotonic(), moving))
