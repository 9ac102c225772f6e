"""The runtime's end of the serial line: it reads the port itself, and writes through the guardian."""

import math
import os
import select
import subprocess
import sys
import time

from firmware_bridge import guardian
from firmware_bridge.errors import CableError, GuardianError, InputError
from firmware_bridge.kobuki.commands import SURE_STOP
from firmware_bridge.port import find_port, open_port

_START_S = 10.0


class GuardedLink:
    def __init__(self, path: str | None = None) -> None:
        self.path = path or find_port()
        self._port = open_port(self.path)
        self._fd = self._port.fileno()
        # Its own session keeps Ctrl-C, Ctrl-Z and a dropped terminal from reaching it.
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__, str(self._fd), SURE_STOP.hex()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            pass_fds=[self._fd],
            start_new_session=True,
        )
        assert self._guardian.stdin and self._guardian.stdout
        self._orders, self._receipts = self._guardian.stdin, self._guardian.stdout
        self._awaited_since_s = math.inf
        if not (select.select([self._receipts], [], [], _START_S)[0] and self._receipts.read(1)):
            self.close()
            raise InputError("the motor guardian did not start; check that this computer has free memory")
        os.set_blocking(self._orders.fileno(), False)

    def read(self, timeout_s: float) -> bytes:
        asked_s = time.monotonic()
        ready = select.select([self._fd, self._receipts.fileno()], [], [], timeout_s)[0]
        data = self._read_port() if self._fd in ready else b""
        if self._receipts.fileno() in ready:
            self._awaited_since_s = math.inf
            if not self._receipts.read(4096):
                raise self._take_over()
        elif asked_s - self._awaited_since_s > guardian.DEADLINE_S:
            raise self._take_over()
        return data

    def _read_port(self) -> bytes:
        try:
            data = os.read(self._fd, 65536)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise CableError(f"{self.path} went away") from error
        if not data:
            raise CableError(f"{self.path} went away")
        return data

    def write(self, frames: bytes, motion_decided_s: float | None = None) -> None:
        """Hand frames to the guardian. If it is gone they are dropped, and the next `read` says so."""
        lapse_s = math.inf if motion_decided_s is None else motion_decided_s + guardian.DEADLINE_S
        try:
            self._orders.write(guardian.ORDER.pack(lapse_s, frames))
        except BrokenPipeError:
            self._take_over()
        self._awaited_since_s = min(self._awaited_since_s, time.monotonic())

    def _take_over(self) -> GuardianError:
        """Stop the wheels ourselves, once the guardian can no longer write after us."""
        self._guardian.kill()
        guardian.halt(self._fd, SURE_STOP)
        return GuardianError("the guardian is gone")

    def close(self) -> None:
        """Stop the wheels and release the port."""
        self._orders.close()
        try:
            stopped = self._guardian.wait(guardian.DEADLINE_S) == 0
        except subprocess.TimeoutExpired:
            stopped = False
        if not stopped:
            self._take_over()
            self._guardian.wait()
        self._receipts.close()
        self._port.close()
