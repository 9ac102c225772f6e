"""One episode: the gate steps with the base's packets, and the driver ticks beside it."""

import traceback
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Protocol

from firmware_bridge.kobuki.feedback import PERIOD_S
from firmware_bridge.kobuki.odometry import Pose
from runtime.control import faults
from runtime.control.actuator import FINISH, PAUSE
from runtime.control.faults import Fault
from runtime.control.gate import STILL, Gate, Inputs, Limits, Request, State, Velocity
from runtime.control.indicator import Indicator
from runtime.control.pilot import Pilot
from runtime.control.robot import Robot
from runtime.episodes.records import Outcome, Tick
from runtime.vision.camera import Frame


class Listener(Protocol):
    """Told of everything that happens. It must return at once."""

    def on_tick(self, tick: Tick, frame: Frame) -> None: ...

    def on_step(self, inputs: Inputs, state: State, sent: Velocity) -> None: ...


class Loop:
    def __init__(self, robot: Robot, pilot: Pilot, limits: Limits, start_s: float, dry_run: bool = False) -> None:
        self.robot = robot
        self.pilot = pilot
        self.gate = Gate(limits, start_s)
        self.tick: Tick | None = None
        self.doubt = ""  # the policy's latest doubt, in words
        self._dry_run = dry_run
        self._request = Request()
        self._running: tuple[Future[Tick], Frame, float] | None = None
        self._due_s = self.gate.go_s
        self._pad_drives = pilot.policy is None
        self._finish_pressed = False
        self._seen: set[str] = set()
        self._repeated_frames = 0
        self._traceback = ""
        self._indicator = Indicator(robot.base.link)
        self._damaged_before = robot.base.damaged_frames
        robot.base.pose = Pose()
        if robot.pad:
            robot.pad.disarm()

    def run(self, listeners: Sequence[Listener] = ()) -> Outcome:
        """Step to the end, and leave the wheels stopped."""
        try:
            while not self.gate.ended:
                self.step(listeners)
        finally:
            self.robot.base.stop()
        self._indicator.show(self.gate, self.robot.clock())
        return self._outcome()

    def step(self, listeners: Sequence[Listener] = ()) -> None:
        """Wait for the base's next packet, and answer it."""
        try:
            self._indicator.show(self.gate, self._step(listeners))
        except Exception as error:
            self._fail(error)
            self.gate.step(self._inputs(0))

    def _step(self, listeners: Sequence[Listener]) -> float:
        robot = self.robot
        found = faults.reported(robot.poll()) | self._read_pad()
        if not found and not robot.alarms:
            self._start_tick()
        ended_tick = self._collect_tick()
        inputs = self._inputs(found)
        sent = self.gate.step(inputs)
        if self._dry_run:
            sent = STILL
        robot.base.drive(*sent, inputs.now_s)
        for listener in listeners:
            if ended_tick:
                listener.on_tick(*ended_tick)
            listener.on_step(inputs, self.gate.state, sent)
        return inputs.now_s

    def _inputs(self, found: int) -> Inputs:
        robot, base, pad = self.robot, self.robot.base, self.robot.pad
        now_s = robot.clock()
        request = self._request
        if pad and self._pad_drives and not (pad.held and request.by_pad):
            # Taking over and letting go act at once, not at the next tick.
            request = request._replace(
                speed_m_s=0.0, turn_rad_s=0.0, finish=request.finish and request.by_pad, by_pad=True
            )
        return Inputs(
            now_s,
            base.feedback_s,
            robot.camera.frame_s,
            request,
            found | sum(robot.alarms),
            now_s - self._running[2] if self._running else 0.0,
            base.feedback.battery_v,
            base.pose.travelled_m,
            bool(pad and pad.connected),
        )

    def _read_pad(self) -> int:
        """The dead-man button takes the robot from the policy. Only Start gives it back."""
        pad = self.robot.pad
        if pad is None:
            return 0
        presses = pad.poll()
        if "start" in presses and self.pilot.policy:
            self._pad_drives = False
        if "finish" in presses and self.gate.state is not State.COUNTDOWN:
            self._finish_pressed = self._pad_drives = True
        self._pad_drives |= pad.held
        if "no" in presses or "quit" in presses:
            return Fault.PAD_STOP
        return Fault.PAD_LOST if self._pad_drives and not pad.connected else 0

    def _start_tick(self) -> None:
        robot, gate = self.robot, self.gate
        now_s = robot.clock()
        # Half a packet early is on time: ticks then fall on every fifth packet despite jitter.
        if now_s < self._due_s - PERIOD_S / 2 or self._running or not gate.sensors_fresh or self._request.finish:
            return
        period_s = 1 / self.pilot.rate_hz
        self._due_s = max(self._due_s, now_s - PERIOD_S / 2) + period_s
        pad_action = None
        if self._pad_drives:
            pad_action = FINISH if self._finish_pressed else robot.pad.action if robot.pad else PAUSE
        frame = robot.camera.newest()
        self._running = robot.worker(partial(self.pilot.tick, now_s, robot.base.pose, frame, pad_action)), frame, now_s

    def _collect_tick(self) -> tuple[Tick, Frame] | None:
        if not self._running or not self._running[0].done():
            return None
        (future, frame, _), self._running = self._running, None
        if error := future.exception():
            self._fail(error)
            return None
        tick = future.result()
        self._repeated_frames += bool(self.tick and self.tick.frame_s == tick.frame_s)
        self.tick, self._request = tick, self.pilot.request(tick)
        self._seen.update(name for name, seen in zip(self.pilot.signs.names, tick.features[1:], strict=False) if seen)
        threshold = self.gate.limits.variance
        if threshold is not None and tick.variance > threshold:
            self.doubt = self.pilot.explain_doubt(tick, self._seen)
        return tick, frame

    def _fail(self, error: BaseException) -> None:
        self.robot.alarms[Fault.ERROR] = " ".join(f"{type(error).__name__}: {error}".split())
        self._traceback = "".join(traceback.format_exception(error))

    def _outcome(self) -> Outcome:
        fault = self.gate.fault
        reason = "the driver finished the task"
        if fault:
            detail = self.doubt if fault is Fault.DOUBT else self.robot.alarms.get(fault)
            reason = f"{faults.REASONS[fault]}: {detail}" if detail else faults.REASONS[fault]
        return Outcome(
            outcome=self.gate.state.value,
            fault=fault.name.lower() if fault else None,
            reason=reason,
            ticks=self.tick.index + 1 if self.tick else 0,
            duration_s=max(0.0, self.robot.clock() - self.gate.go_s),
            repeated_frames=self._repeated_frames,
            damaged_packets=self.robot.base.damaged_frames - self._damaged_before,
            traceback=self._traceback,
        )
