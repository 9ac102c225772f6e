"""A few shared bytes between `robot-sim` and the code that it slips into the command's process."""

import ctypes
import mmap
from pathlib import Path

VARIABLE = "MEMNAV_SIM_MAILBOX"


class Mailbox(ctypes.Structure):
    _fields_ = (
        ("fault", ctypes.c_char * 16),
        ("triggered", ctypes.c_bool),
        ("struck_s", ctypes.c_double),  # when the fault first took effect, on the monotonic clock
        ("has_pad", ctypes.c_bool),
        ("x", ctypes.c_int),
        ("y", ctypes.c_int),
        ("buttons", ctypes.c_int),
    )


def attach(path: Path) -> Mailbox:
    with path.open("a+b") as file:
        file.truncate(ctypes.sizeof(Mailbox))
        return Mailbox.from_buffer(mmap.mmap(file.fileno(), 0))
