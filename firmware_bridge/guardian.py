"""The guardian: a separate process that is the port's only writer, and stops the wheels when the runtime cannot.

A Kobuki keeps its last speed for 3 s. The guardian forwards the runtime's frames, and sends stops and ends when the
runtime is dying, its input closes, or an order to move lapses. It runs as a script on the standard library alone.
"""

import contextlib
import math
import os
import select
import signal
import struct
import sys
import termios
import time

DEADLINE_S = 0.2
# One order: when it lapses on the shared monotonic clock, then its frames. Small enough for a pipe to keep it whole.
ORDER = struct.Struct("<d248p")
_WATCH_S = 0.005
_DYING = 0x404  # the kernel's PF_EXITING and PF_SIGNALED
_KILLED = 1 << signal.SIGKILL - 1


def write_all(port: int, data: bytes) -> None:
    """Write to a non-blocking port without leaving a frame cut."""
    while data:
        if not select.select([], [port], [], DEADLINE_S)[1]:
            raise TimeoutError("the port takes no more bytes")
        data = data[os.write(port, data) :]


def halt(port: int, stop: bytes) -> None:
    """Send the stops and wait until they have left. With the cable out, there is nothing more to try."""
    with contextlib.suppress(OSError, termios.error):
        write_all(port, stop)
        termios.tcdrain(port)


def _is_dying(stat: int) -> bool:
    """From a process's open /proc/PID/stat. Its pipe closes much later, once its memory is dumped and freed."""
    fields = os.pread(stat, 4096, 0).rpartition(b")")[2].split()
    flags, pending_signals = int(fields[6]), int(fields[28])
    return bool(flags & _DYING or pending_signals & _KILLED)


def _forward(port: int, orders: int, receipts: int) -> None:
    lapse_s, runtime = math.inf, os.open(f"/proc/{os.getppid()}/stat", os.O_RDONLY)
    os.write(receipts, b".")
    while True:
        while not select.select([orders], [], [], None if lapse_s == math.inf else _WATCH_S)[0]:
            if time.monotonic() > lapse_s or _is_dying(runtime):
                return
        order = os.read(orders, ORDER.size)
        if len(order) < ORDER.size:
            return
        next_lapse_s, frames = ORDER.unpack(order)
        if time.monotonic() > min(lapse_s, next_lapse_s):
            return
        write_all(port, frames)
        # Only a base-control frame changes what the wheels do: an LED or a beep renews nothing.
        if frames[3] == 0x01:
            lapse_s = next_lapse_s
        os.write(receipts, b".")


def main(port: int, stop: bytes) -> None:
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    try:
        with contextlib.suppress(OSError):
            _forward(port, sys.stdin.fileno(), sys.stdout.fileno())
    finally:
        halt(port, stop)


if __name__ == "__main__":
    main(int(sys.argv[1]), bytes.fromhex(sys.argv[2]))
