import errno
import os
import select
import signal
import subprocess
import sys
import time
import tty
from types import SimpleNamespace

import psutil
import pytest
import serial

from firmware_bridge import port
from firmware_bridge.errors import CableError, GuardianError, InputError
from firmware_bridge.kobuki import commands
from firmware_bridge.kobuki.commands import SURE_STOP, Led
from firmware_bridge.link import GuardedLink

GO = commands.drive(0.3, 0)


@pytest.fixture
def line():
    master, slave = os.openpty()
    tty.setraw(slave)
    yield SimpleNamespace(master=master, path=os.ttyname(slave))
    os.close(slave)


def heard(line, until=SURE_STOP):
    data = b""
    while until not in data:
        assert select.select([line.master], [], [], 10)[0], data
        data += os.read(line.master, 4096)
    return data


def guardian():
    (found,) = (p for p in psutil.Process().children() if any("guardian.py" in word for word in p.cmdline()))
    return found


def test_closing_stops_the_wheels_and_frees_the_port(line):
    link = GuardedLink(line.path)
    link.write(GO, time.monotonic() + 60)
    link.close()
    assert heard(line) == GO + SURE_STOP
    GuardedLink(line.path).close()


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_the_stop_arrives_however_the_program_ends(line, ending):
    script = f"""
import os, time
from firmware_bridge.link import GuardedLink
link = GuardedLink({line.path!r})
link.write({GO!r}, time.monotonic() + 60)
{ending}
"""
    subprocess.run([sys.executable, "-c", script], check=False)
    assert heard(line) == GO + SURE_STOP


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.kill(os.getpid(), 9)", "os.kill(os.getpid(), 11)"])
def test_a_death_stops_the_wheels_while_the_pipe_is_still_open(line, ending):
    script = f"""
import os, sys, time
from firmware_bridge.link import GuardedLink
link = GuardedLink({line.path!r})
link.write({GO!r}, time.monotonic() + 60)
sys.stdin.read() if os.fork() == 0 else {ending}
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE):
        assert heard(line) == GO + SURE_STOP


def test_silence_latches_a_stop_that_later_orders_do_not_undo(line):
    link = GuardedLink(line.path)
    link.write(GO, time.monotonic())
    link.write(commands.leds(Led.RED, Led.OFF))
    heard(line)
    link.write(GO, time.monotonic())
    link.close()
    os.set_blocking(line.master, False)
    os.write(os.open(line.path, os.O_WRONLY | os.O_NOCTTY), b"end")
    assert GO not in heard(line, b"end")


def test_an_order_decided_before_a_freeze_is_not_forwarded(line):
    link = GuardedLink(line.path)
    link.write(GO, time.monotonic() - 1)
    assert heard(line) == SURE_STOP
    link.close()


def test_the_guardian_outlives_the_terminals_signals(line):
    link = GuardedLink(line.path)
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        guardian().send_signal(number)
    link.write(GO, time.monotonic() + 60)
    assert heard(line, GO) == GO
    link.close()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_runtime_stops_the_wheels_when_the_guardian_dies_or_freezes(line, number):
    link = GuardedLink(line.path)
    guardian().send_signal(number)
    with pytest.raises(GuardianError):
        for _ in range(500):
            link.write(commands.STOP)
            link.read(0.02)
    assert SURE_STOP in heard(line)
    link.close()


def test_a_pulled_cable_is_an_error_of_its_own(line):
    link = GuardedLink(line.path)
    os.close(line.master)
    with pytest.raises(CableError):
        link.read(1)
    link.close()


def test_each_bad_port_gets_its_remedy(line, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("keep me")
    with port.open_port(line.path):
        for path, remedy in (
            (tmp_path / "none", "robot-sim"),
            (tmp_path / "file", "not a serial"),
            (line.path, "fuser"),
        ):
            with pytest.raises(InputError, match=remedy):
                port.open_port(str(path))
    assert (tmp_path / "file").read_text() == "keep me"

    def deny(*_):  # The tests may run as root, whom no permission stops.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial.serialposix.os, "open", deny)
    with pytest.raises(InputError, match="dialout"):
        port.open_port(line.path)


def test_the_base_is_found_by_its_serial_number_and_not_the_generic_usb_id(monkeypatch):
    attached = [
        SimpleNamespace(device=f"/dev/ttyUSB{i}", serial_number=s)
        for i, s in enumerate((None, "A50285BI", "kobuki_A9"))
    ]
    monkeypatch.setattr(port.list_ports, "comports", lambda: attached)
    assert port.find_port() == "/dev/ttyUSB2"
    attached[0].serial_number = "kobuki_B1"
    with pytest.raises(InputError, match="several"):
        port.find_port()
