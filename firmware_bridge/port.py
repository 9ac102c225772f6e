"""Finding and opening the base's serial port."""

import contextlib
import errno
import stat
from pathlib import Path

import serial
from serial.tools import list_ports

from firmware_bridge.errors import InputError

_UDEV_LINK = Path("/dev/kobuki")
_NO_ROBOT = "to try it without a robot, put `robot-sim tmaze --` in front of this command"


def find_port() -> str:
    """The port of the one Kobuki attached. Its USB id is FTDI's generic one, so the serial number decides."""
    found = sorted(p.device for p in list_ports.comports() if (p.serial_number or "").lower().startswith("kobuki"))
    if len(found) > 1:
        raise InputError(f"several bases are attached ({', '.join(found)}); choose one with --port")
    if found:
        return found[0]
    if _UDEV_LINK.exists():
        return str(_UDEV_LINK)
    raise InputError(f"no robot is attached: plug in the Kobuki's USB cable or give --port; {_NO_ROBOT}")


def open_port(path: str) -> serial.Serial:
    """Open the port for this program alone, with nothing old in its buffers."""
    try:
        if not stat.S_ISCHR(Path(path).stat().st_mode):
            raise OSError(errno.ENOTTY, "not a device")
        port = serial.Serial(path, 115200, timeout=0, exclusive=True)
    except OSError as error:
        raise InputError(_explain(path, error)) from error
    with contextlib.suppress(ValueError, NotImplementedError):  # Only USB adapters on Linux have the setting.
        port.set_low_latency_mode(True)
    return port


def _explain(path: str, error: OSError) -> str:
    match error.errno:
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            return f"no robot is attached at {path}: check the USB cable and --port; {_NO_ROBOT}"
        case errno.EACCES | errno.EPERM:
            return f"no permission to open {path}: run `sudo usermod -aG dialout $USER`, then log in again"
        case errno.EAGAIN | errno.EBUSY:
            return f"another program holds {path}: find it with `fuser -v {path}` and close it"
    return f"{path} is not a serial port: give --port the base's device, such as /dev/ttyUSB0"
