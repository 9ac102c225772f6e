import errno
import json
from pathlib import Path

import pytest
import serial
from support import command, simulated

from firmware_bridge.base import Base
from runtime.setup import base_checks, checks
from runtime.vision.calibration import BUILT_IN, FORMAT, Calibration, Marker, save
from sims.lockstep import Lockstep
from sims.robot import firmware
from sims.stage import Stage
from sims.tmaze.choices import Layout


def listen(line=lambda data: data, **switches):
    """The findings that are not ok, for an emulated base whose bytes pass through `line`."""
    stage = Stage(Layout(), 0)
    vars(stage.firmware.switches).update(switches)
    sim = Lockstep(stage)
    sim.read(1.0)  # The first packet tells the version unasked.
    base, read = Base(sim, sim.clock), sim.read
    sim.read = lambda timeout_s: line(read(timeout_s))
    findings = base_checks.listen(base, sim.clock)
    assert stage.body.pose.travelled_m == 0 and all(f.remedy for f in findings if f.status != "ok")
    return {finding.name: finding.status for finding in findings if finding.status != "ok"}


@pytest.mark.parametrize(
    ("switches", "found"),
    [
        ({}, {}),
        ({"battery_dv": 140}, {"battery": "warning"}),
        ({"battery_dv": 132}, {"battery": "failed"}),
        ({"charger": 22}, {"sensors": "failed"}),
        ({"buttons": 1}, {"sensors": "failed"}),
        ({"cliff": 2, "battery_dv": 120}, {"sensors": "failed", "battery": "failed"}),
    ],
)
def test_the_base_is_judged_by_what_would_stop_a_run(switches, found):
    assert listen(**switches) == found


@pytest.mark.parametrize(("version", "status"), [(b"\3\1\1\0", "warning"), (b"\0\0\2\0", "failed"), (b"", "failed")])
def test_old_unknown_and_silent_firmware_is_reported(monkeypatch, version, status):
    monkeypatch.setitem(firmware._EXTRAS, 0x02, (0x0B, version))
    assert listen() == {"firmware": status}


@pytest.mark.parametrize(("every", "status"), [(25, "warning"), (3, "failed")])
def test_a_line_that_garbles_packets_is_reported(every, status):
    numbers = iter(range(1, 1000))
    garbled = listen(lambda data: data[:-1] + bytes([data[-1] ^ 1]) if data and next(numbers) % every == 0 else data)
    assert garbled == {"feedback": status}


@pytest.mark.parametrize(("timer", "status"), [("16\n", "failed"), ("1\n", "ok")])
def test_usb_latency_is_read_through_the_udev_link(tmp_path, timer, status):
    (tmp_path / "ttyUSB3").mkdir()
    (tmp_path / "ttyUSB3/latency_timer").write_text(timer)
    (tmp_path / "kobuki").symlink_to("dev/ttyUSB3")
    finding = base_checks.latency(str(tmp_path / "kobuki"), tmp_path)
    assert (finding.status, "--udev-rule" in finding.remedy) == (status, status == "failed")


def test_a_refused_port_is_a_matter_of_permissions(monkeypatch):
    def refuse(*args, **kwargs):
        raise serial.SerialException(errno.EACCES, "denied")

    monkeypatch.setattr(serial, "Serial", refuse)  # No file's mode would refuse root.
    port, permissions, *rest = base_checks.check_base("/dev/null")
    assert (port.status, permissions.status, {finding.status for finding in rest}) == ("ok", "failed", {"skipped"})
    assert "dialout" in permissions.remedy


def test_a_slow_or_dark_camera_a_full_disk_and_a_slow_policy_get_remedies(policy):
    findings = [
        *(checks.judge_camera("", *seen) for seen in [(30, 100), (8, 100), (5, 100), (30, 3)]),
        *(checks.judge_disk(Path(), free_mb) for free_mb in (5000, 500, 50)),
        *(checks.judge_policy(policy, tick_s) for tick_s in (0.04, 0.06)),
    ]
    assert " ".join(f.status for f in findings) == "ok warning failed failed ok warning failed ok failed"
    assert all(bool(f.remedy) == (f.status != "ok") for f in findings)


def test_robot_check_reaches_every_emulated_device_and_moves_nothing(tmp_path):
    report = simulated(tmp_path, "--person judge", "robot-check", "--json")
    found = {check["name"]: check for check in report["output"]["checks"]}
    timed = {"feedback", "camera", "policy"}  # A busy computer may rightly fail these.
    assert {name for name in found.keys() - timed if found[name]["status"] in ("failed", "skipped")} == {"usb-latency"}
    assert (found["firmware"]["detail"], found["gamepad"]["status"]) == ("1.2.0", "ok")
    assert "sees red" in found["camera"]["detail"]
    assert report["exit_status"] == (not report["output"]["ok"])
    assert report["travelled_m"] == report["most_turned_deg"] == 0 and not any(tmp_path.iterdir())


def test_with_nothing_working_and_no_pygame_every_check_still_reports(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['pygame'] = None")
    save(Calibration(FORMAT, {"a": BUILT_IN.signs["red"]}, Marker("a")), tmp_path / "room.toml")
    words = "--json --port none --camera none.avi --calibration room.toml --policy tmaze --log-dir room.toml/logs"
    result = command("robot-check", *words.split(), cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    remedies = {check["name"]: check["remedy"] for check in json.loads(result.stdout)["checks"] if check["remedy"]}
    assert (result.returncode, list(remedies)) == (1, ["port", "camera", "gamepad", "disk", "policy"])
    assert "[teleop]" in remedies["gamepad"] and "robot-calibrate" in remedies["policy"]


def test_the_udev_rule_is_printed_alone():
    result = command("robot-check", "--udev-rule")
    assert (result.returncode, result.stdout) == (0, base_checks.udev_rule())
    assert 'ATTRS{serial}=="kobuki*"' in result.stdout
