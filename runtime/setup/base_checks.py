"""Checks of the Kobuki and its cable. The base is only asked for its version, and told to stop."""

import errno
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import resources
from pathlib import Path

from firmware_bridge.base import Base, Clock
from firmware_bridge.errors import CableError, GuardianError, InputError
from firmware_bridge.kobuki.commands import REQUEST_VERSIONS
from firmware_bridge.kobuki.feedback import DANGEROUS_BATTERY_V, LOW_BATTERY_V, PERIOD_S, Feedback
from firmware_bridge.link import GuardedLink
from runtime.control.faults import REASONS, Fault, reported
from runtime.setup.findings import Finding

_NAMES = ("port", "permissions", "usb-latency", "feedback", "firmware", "battery", "sensors")
_RULE = "60-kobuki.rules"
_INSTALL_RULE = (
    f"run `robot-check --udev-rule | sudo tee /etc/udev/rules.d/{_RULE}` and `sudo udevadm control --reload`, "
    "then plug the base in again"
)
_ADAPTERS = Path("/sys/bus/usb-serial/devices")
_LISTEN_S, _ASK_EVERY_S = 1.0, 0.2
_STEADY_GYRO = (1, 1, 4)
_UPGRADE = "flash firmware 1.2.0 from github.com/kobuki-base/kobuki_firmware"


def udev_rule() -> str:
    return resources.files("firmware_bridge").joinpath(_RULE).read_text("ascii")


def check_base(port: str | None) -> Iterator[Finding]:
    """One finding for each check, even those that an earlier failure puts out of reach."""
    found = {finding.name: finding for finding in _reachable(port)}
    return (found.get(name, Finding(name, "skipped", "the base cannot be reached")) for name in _NAMES)


def _reachable(port: str | None) -> Iterator[Finding]:
    try:
        link = GuardedLink(port)
    except InputError as error:
        refused = isinstance(error.__cause__, OSError) and error.__cause__.errno in (errno.EACCES, errno.EPERM)
        if refused:
            yield Finding("port", "ok", "found")
        yield Finding.failure("permissions" if refused else "port", error, ": " if ": " in str(error) else "; ")
        return
    with closing(link):
        yield Finding("port", "ok", link.path)
        yield Finding("permissions", "ok", "the port can be read and written")
        yield latency(link.path)
        try:
            yield from listen(Base(link, time.monotonic), time.monotonic)
        except InputError as error:
            yield Finding.failure("feedback", error)
        except CableError:
            yield Finding.failure("feedback", REASONS[Fault.CABLE])
        except GuardianError:
            yield Finding.failure("feedback", REASONS[Fault.GUARDIAN])


def latency(port: str, adapters: Path = _ADAPTERS) -> Finding:
    """Opening the port has already asked for low latency, so this is what a run would get."""
    timer = adapters / Path(port).resolve().name / "latency_timer"
    if not timer.exists():
        return Finding("usb-latency", "skipped", "the port is not a USB adapter with a latency timer")
    delay_ms = int(timer.read_text())
    if delay_ms > 1:
        return Finding("usb-latency", "failed", f"{delay_ms} ms, at which packets get lost", _INSTALL_RULE)
    return Finding("usb-latency", "ok", f"{delay_ms} ms")


def listen(base: Base, clock: Clock) -> list[Finding]:
    packets, damaged = [base.feedback], base.damaged_frames  # The first frame may have been joined halfway.
    start_s = ask_s = clock()
    while (now_s := clock()) < start_s + _LISTEN_S:
        if now_s >= ask_s:  # The answer comes once, in a packet that may be lost.
            base.link.write(REQUEST_VERSIONS)
            ask_s = now_s + _ASK_EVERY_S
        packets += base.poll()
    return [
        _feedback((len(packets) - 1) / (now_s - start_s), base.damaged_frames - damaged),
        _firmware(packets),
        _battery(base.feedback.battery_v),
        _sensors(packets),
    ]


def _feedback(rate_hz: float, damaged: int) -> Finding:
    detail = f"{rate_hz:.0f} packets a second, {damaged} damaged"
    remedy = "use a USB cable under 2 m and no hub, and close other programs that use the port"
    if rate_hz < 0.8 / PERIOD_S:
        return Finding("feedback", "failed", f"{detail}; the base sends {1 / PERIOD_S:.0f}", remedy)
    return Finding("feedback", "warning", detail, remedy) if damaged else Finding("feedback", "ok", detail)


def _firmware(packets: Sequence[Feedback]) -> Finding:
    version = next((packet.firmware for packet in packets if packet.firmware), None)
    if version is None:
        return Finding("firmware", "failed", "the base does not answer", "switch it off and on, or try another cable")
    text = ".".join(map(str, version))
    if version[0] != 1:
        return Finding("firmware", "failed", f"{text}, and memnav knows only 1.x", _UPGRADE)
    if version < _STEADY_GYRO:
        return Finding("firmware", "warning", f"{text}, whose gyro drifts", _UPGRADE)
    return Finding("firmware", "ok", text)


def _battery(volts: float) -> Finding:
    if volts <= DANGEROUS_BATTERY_V:
        return Finding("battery", "failed", f"{volts} V, too low to drive", "charge it")
    if volts <= LOW_BATTERY_V:
        return Finding("battery", "warning", f"{volts} V, which is low", "charge it before a long session")
    return Finding("battery", "ok", f"{volts} V")


def _sensors(packets: Sequence[Feedback]) -> Finding:
    faults = reported(packets)
    found = [Finding.failure("sensors", REASONS[fault]) for fault in Fault if fault & faults]
    if not found:
        return Finding("sensors", "ok", "no bumper, cliff, wheel drop, button or charger")
    remedies = (finding.remedy or "release it" for finding in found)
    return Finding("sensors", "failed", "; ".join(finding.detail for finding in found), "; ".join(remedies))
