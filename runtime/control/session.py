"""Episodes one after another, with the buttons between them: trials of a policy, and recording."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from firmware_bridge.errors import InputError
from runtime.control import indicator, status
from runtime.control.console import Console
from runtime.control.faults import ENDS_SESSION, REASONS, Fault
from runtime.control.gate import Limits
from runtime.control.loop import Listener, Loop
from runtime.control.pilot import Pilot
from runtime.control.robot import Robot
from runtime.control.telemetry import Telemetry
from runtime.episodes import folder
from runtime.episodes.records import FORMAT, Header, Outcome
from runtime.episodes.writer import EpisodeWriter
from runtime.policy.session import Policy
from runtime.vision.calibration import Calibration

_BASE_BUTTONS = {1: "start", 2: "yes", 4: "no"}  # B0, B1, B2

Verdict = Literal["right", "wrong"]


class Result(Struct):
    outcome: Outcome
    log: Path
    verdict: Verdict | None
    lost: str  # what the log lacks


@dataclass
class Session:
    robot: Robot
    console: Console
    calibration: Calibration
    limits: Limits
    log_dir: Path
    policy: Policy | None = None
    dry_run: bool = False
    telemetry: Telemetry | None = None
    over: bool = False  # the user has quit, or a fault rules out another episode

    def run_once(self) -> Result:
        if reason := self.robot.unfit():
            raise InputError(f"refusing to start: {reason}")
        return self._episode(question=None)

    def run_trials(self, count: int) -> list[Result]:
        results: list[Result] = []
        while len(results) < count and self._await_start(f"Trial {len(results) + 1} of {count}") == "start":
            results.append(self._episode("Was it right? A, B1 or y for yes; B, B2 or n for no."))
        return results

    def record(self, count: int | None) -> list[Path]:
        """Record until `count` demonstrations are kept, or the user quits. Returns those kept."""
        kept: list[Path] = []
        while count is None or len(kept) < count:
            title = f"Demonstration {len(kept) + 1}" + (f" of {count}" if count else "")
            choice = self._await_start(title, can_undo=True)
            if choice == "undo" and kept:
                self.console.say(f"Undone: {folder.set_aside(kept.pop())}")
            elif choice == "undo":
                self.console.say("Nothing to undo: earlier sessions' episodes are set aside with robot-review.")
            elif choice == "start":
                result = self._episode("Keep it? A keeps, B discards.")
                if result.lost.startswith("everything"):
                    raise InputError(f"{result.log}: {result.lost}; free some space or record elsewhere")
                if result.verdict == "wrong":
                    self.console.say(f"Discarded: {folder.set_aside(result.log)}")
                else:
                    kept.append(result.log)
                    self.console.say(f"Kept: {result.log}")
            else:
                break
        return kept

    @property
    def interruption(self) -> str | None:
        return next((REASONS[fault] for fault in self.robot.alarms), None)

    def _await_start(self, title: str, can_undo: bool = False) -> str | None:
        keys = "Start, B0 or Enter starts; " + ("Y undoes the last; " if can_undo else "") + "Back or q quits."
        self.console.status = partial(status.lining_up, self.robot, self.calibration.marker.sign)
        while True:
            choice = self._await(
                f"{title}: line the robot up. {keys}", indicator.READY, {"start", "undo"} if can_undo else {"start"}
            )
            reason = self.robot.unfit()
            if self.policy is None and self.robot.pad and not self.robot.pad.connected:
                reason = "no gamepad is connected"
            if choice != "start" or not reason:
                return choice
            self.console.say(f"Refusing to start: {reason}.")

    def _await(self, prompt: str, lights: bytes, choices: Collection[str]) -> str | None:
        """Stand still until a button is pressed. There is no gate, so lifting the robot now is no fault."""
        robot = self.robot
        if self.over or robot.alarms:
            return None
        self.console.forget_keys()
        if robot.pad:
            robot.pad.poll()
        robot.poll()
        # A button that is still down from stopping the run answers nothing.
        ignored, down = robot.base.feedback.buttons, 0
        self.console.say(prompt)
        robot.base.link.write(lights)
        while not robot.alarms:
            presses = self.console.keys() + (robot.pad.poll() if robot.pad else [])
            for packet in robot.poll():
                ignored &= packet.buttons
                # On release, or the gate would take the same press for a stop.
                presses += [name for bit, name in _BASE_BUTTONS.items() if down & ~packet.buttons & bit]
                down = packet.buttons & ~ignored
            robot.base.drive(0.0, 0.0, robot.clock())
            if "quit" in presses:
                break
            if choice := next((press for press in presses if press in choices), None):
                robot.base.link.write(indicator.DARK + indicator.CLICK)
                return choice
        robot.base.link.write(indicator.DARK)
        self.over = True
        return None

    def _episode(self, question: str | None) -> Result:
        pilot = Pilot(self.policy, self.calibration, self.robot.detect)
        path = folder.claim(self.log_dir)
        header = self._header(pilot)
        writer = EpisodeWriter(path, header, self.policy.model if self.policy else None)
        listeners: list[Listener] = [writer]
        if self.telemetry:
            self.telemetry.begin(header)
            listeners.append(self.telemetry)
        verdict: Verdict | None = None
        try:
            loop = Loop(self.robot, pilot, header.limits, header.start_s, self.dry_run)
            self.console.status = partial(status.driving, loop)
            outcome = loop.run(listeners)
            self.console.status = str
            writer.on_outcome(outcome)
            self.over |= bool((loop.gate.fault or 0) & ENDS_SESSION)
            for line in (f"{outcome.outcome.capitalize()}: {outcome.reason}.", *status.shortfalls(outcome)):
                self.console.say(line)
            if self.policy is None and loop.gate.fault is Fault.PAD_STOP:
                verdict = "wrong"
            elif question and (answer := self._await(question, indicator.JUDGING, {"yes", "no"})):
                verdict = "right" if answer == "yes" else "wrong"
        finally:
            lost = writer.close(verdict)
        if lost:
            self.console.say(f"The log {path} is incomplete: {lost}.")
        return Result(outcome, path, verdict, lost)

    def _header(self, pilot: Pilot) -> Header:
        policy = self.policy
        header = Header(
            format=FORMAT,
            kind="run" if policy else "demonstration",
            start_s=self.robot.clock(),
            date=datetime.now().astimezone().isoformat(timespec="seconds"),
            calibration=self.calibration,
            limits=self.limits,
            signs=pilot.signs,
            actions=pilot.actions,
            rate_hz=pilot.rate_hz,
            dry_run=self.dry_run,
        )
        if policy is None:
            return header
        return structs.replace(
            header,
            limits=self.limits.for_policy(policy.spec),
            policy=policy.name,
            policy_sha256=policy.sha256,
            seed=policy.seed,
            memory_shape=policy.memory.shape,
        )
