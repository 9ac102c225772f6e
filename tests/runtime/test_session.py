"""Recording and trials: many episodes in a row, run from the pad or the base's buttons."""

import signal
import subprocess
from contextlib import closing
from itertools import chain, repeat

import pytest
from logs import record
from support import BIN, SHIPPED, simulated

from runtime.control.actuator import FINISH, FORWARD, PAUSE
from runtime.control.console import Console
from runtime.control.gate import Limits
from runtime.control.pad import Gamepad
from runtime.control.session import Session
from runtime.episodes import folder, reader
from runtime.episodes.audit import audit
from runtime.vision.calibration import BUILT_IN
from sims.lockstep import Lockstep
from sims.people.controls import Controls, VirtualPad
from sims.stage import Stage
from sims.tmaze.choices import Layout


def wait(seconds):
    return [Controls()] * round(seconds * 50)


def press(button):
    return wait(0.7) + [Controls.pressing(button)] * 3


def demonstrate(answer="yes"):
    steps = [*[PAUSE] * 15, *[FORWARD] * 20, *[FINISH] * 40]
    return press("start") + list(map(Controls.driving, steps)) + press(answer)


class Desk:
    """A session whose pad shows one entry of a script on each packet, and then Back."""

    def __init__(self, place, pad, console, script, policy=None):
        self.stage, self.said, self.moved_s = Stage(Layout(), 0), [], []
        hands, script = VirtualPad(), chain(script, chain.from_iterable(repeat(press("quit"))))
        self.stage.watchers += [lambda: hands.show(next(script)), self._note_motion]
        console.keys, console.say = list, self.said.append
        robot = Lockstep(self.stage).robot(BUILT_IN, pad)
        self.session = Session(robot, console, BUILT_IN, Limits(countdown_s=0.0, time_s=2.0), place, policy)

    def _note_motion(self):
        if self.stage.firmware.targets_mm_s != (0, 0):
            self.moved_s.append(self.stage.time_s)


@pytest.fixture
def desk(tmp_path):
    with closing(Gamepad()) as pad, closing(Console()) as console:
        yield lambda script, policy=None: Desk(tmp_path, pad, console, script, policy)


def numbers(paths):
    return [folder.number(path) for path in paths]


def test_asked_for_one_discarding_once_and_keeping_once_keeps_exactly_one(desk, tmp_path):
    kept = desk(demonstrate("no") + demonstrate() + demonstrate()).session.record(1)
    assert kept == folder.episodes(tmp_path) and numbers(kept) == [2]
    assert numbers(folder.episodes_aside(tmp_path)) == [1]


def test_three_more_overwrite_none_of_five_and_each_waits_for_start(desk, tmp_path):
    old = [tmp_path / f"episode-{number:04d}.mcap" for number in range(1, 6)]
    for path in old:
        path.write_text(path.name)
    eager = [Controls.driving(PAUSE)] * 25 + [Controls.driving(FORWARD)] * 50
    user = desk((eager + demonstrate()) * 3)
    assert numbers(user.session.record(3)) == [6, 7, 8]
    assert all(path.read_text() == path.name for path in old)
    round_s = len(eager + demonstrate()) / 50
    assert user.moved_s and all(time_s % round_s > len(eager + press("start")) / 50 for time_s in user.moved_s)


def test_undoing_twice_leaves_the_first_and_the_others_can_be_restored(desk, tmp_path):
    kept = desk(demonstrate() * 3 + press("undo") * 2).session.record(None)
    assert kept == folder.episodes(tmp_path) and numbers(kept) == [1]
    for path in folder.episodes_aside(tmp_path):
        folder.restore(path)
    assert [reader.read(path).whole for path in folder.episodes(tmp_path)] == [True] * 3


def test_after_a_power_cut_in_the_third_two_load_the_third_is_marked_and_recording_resumes(desk, tmp_path):
    user = desk(demonstrate() * 3 + wait(0.2) + demonstrate())
    third = user.session.record(3)[-1]
    with third.open("r+b") as file:
        file.truncate(third.stat().st_size * 9 // 10)
    assert numbers(user.session.record(1)) == [4]
    report = audit(folder.episodes(tmp_path), None)
    assert [entry.episode.whole for entry in report.entries] == [True, True, False, True]
    assert report.entries[2].trains and any(third.name in text and "cut" in text for text in report.findings())


def test_each_trial_starts_afresh_and_lifting_the_robot_between_them_is_no_fault(desk, policy):
    trial = press("start") + wait(2.2)
    results = desk(trial + press("no") + trial + press("yes"), policy).session.run_trials(2)
    assert [(result.outcome.fault, result.verdict) for result in results] == [
        ("time_limit", "wrong"),
        ("time_limit", "right"),
    ]
    green, blue = (reader.read(result.log) for result in results)
    assert [green.verdict, blue.verdict] == ["wrong", "right"]
    assert blue.ticks[0].pose.travelled_m < 0.01 < green.ticks[-1].pose.travelled_m
    assert not blue.ticks[0].features
    policy.reset()
    fresh = [(policy.step(tick.features), policy.memory.ravel().tolist())[1] for tick in blue.ticks if tick.features]
    assert fresh[-1] == pytest.approx(blue.ticks[-1].memory)


def test_the_bases_buttons_start_and_judge_a_trial(desk, policy):
    user = desk(wait(6), policy)
    presses = {1.0: 1, 4.0: 2}

    def push():
        held = (bit for time_s, bit in presses.items() if 0 <= user.stage.time_s - time_s < 0.3)
        user.stage.firmware.switches.buttons = sum(held)

    user.stage.watchers.append(push)
    (result,) = user.session.run_trials(1)
    assert (result.outcome.fault, result.verdict) == ("time_limit", "right")
    assert user.moved_s[0] > 1.3


def test_while_it_waits_it_shows_the_markers_bearing(desk):
    user = desk(wait(0.5))
    user.stage.body.place(user.stage.maze.scene, user.stage.maze.start._replace(y_m=0.0, heading_rad=-0.175))
    user.session.record(1)
    assert user.session.console.status().startswith("marker 10° to the left")


def test_a_takeover_after_doubt_finishes_the_trial_and_only_it_is_taught(tmp_path, policy):
    (entry,) = audit(record(tmp_path, "supervisor", 1, policy, Layout("no-cue")), None).entries
    assert entry.trains and entry.finished
    assert not any(entry.taught[:40]) and any(entry.taught[-20:])


def test_a_whole_recording_runs_from_the_pad_with_no_display(tmp_path):
    words = ("robot-record", "my demos", "--episodes", 1, "--json")
    report = simulated(tmp_path, "--person demonstrator --seed 11", *words)
    assert report["exit_status"] == 0 and report["success"]
    (entry,) = audit([tmp_path / path for path in report["output"]["kept"]], None).entries
    assert entry.trains and entry.finished


def test_sigterm_after_pygame_has_started_stops_the_robot_and_ends_the_process(tmp_path):
    report = simulated(tmp_path, "--person demonstrator --fault sigterm --fault-after 0.2", "robot-record", "demos")
    assert report["exit_status"] == 3 and 0 < report["travelled_m"] < 0.5
    assert reader.read(tmp_path / "demos/episode-0001.mcap").outcome.fault == "signal"


def test_ctrl_c_while_it_waits_for_start_ends_the_session(tmp_path):
    words = [BIN / "robot-sim", "tmaze", "--", "robot-run", "--policy", SHIPPED, "--trials", "2"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as sim:
        assert "Trial 1 of 2" in sim.stderr.readline()
        sim.send_signal(signal.SIGINT)
        assert sim.wait(30) == 3
    assert not list(tmp_path.rglob("*.mcap"))
