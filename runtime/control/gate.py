"""The safety gate: every motor command passes it, whoever drives. It has no I/O and no clock of its own."""

import math
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, structs

from firmware_bridge.base import clamp
from firmware_bridge.kobuki.feedback import DANGEROUS_BATTERY_V
from runtime.control.faults import Fault
from runtime.policy.spec import PolicySpec


class Limits(Struct, frozen=True):
    countdown_s: float = 3.0
    time_s: float = 300.0
    distance_m: float = 50.0
    variance: float | None = None  # the policy's threshold
    speed_m_s: float = 0.5
    turn_rad_s: float = 1.5
    # Speeding up and slowing down, as in the maker's driver. A fault or a hold skips the ramp.
    acceleration_m_s2: tuple[float, float] = (0.5, 0.6)
    acceleration_rad_s2: tuple[float, float] = (3.5, 4.2)
    # The ages at which an input is stale: six packets; a 6 Hz camera's frame and a half; two ticks.
    feedback_age_s: float = 0.12
    frame_age_s: float = 0.25
    request_age_s: float = 0.2
    long_gap_s: float = 3.0
    stall_s: float = 0.19  # of one tick, or between two steps. Just inside the guardian's deadline.
    battery_sag_s: float = 2.0  # The voltage dips whenever the motors start.
    help_s: float = 30.0  # how long a policy in doubt waits for the gamepad
    settle_s: float = 0.3  # from the last zero command to wheels at rest

    def for_policy(self, spec: PolicySpec) -> Limits:
        return structs.replace(self, variance=spec.doubt.threshold, request_age_s=1 / spec.rate_hz + 0.1)


class State(StrEnum):
    COUNTDOWN = "countdown"
    DRIVING = "driving"
    HOLDING = "holding"  # an input is stale
    ASKING = "asking"  # the policy is in doubt, and a gamepad could take over
    FINISHING = "finishing"
    FINISHED = "finished"
    STOPPED = "stopped"


class Request(NamedTuple):
    """What the driver wants."""

    time_s: float = -math.inf
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    variance: float = 0.0
    finish: bool = False
    by_pad: bool = False


class Inputs(NamedTuple):
    now_s: float
    feedback_s: float
    frame_s: float
    request: Request
    faults: int = 0
    tick_running_s: float = 0.0
    battery_v: float = 16.0
    travelled_m: float = 0.0
    pad_connected: bool = False


Velocity = tuple[float, float]
STILL = (0.0, 0.0)


class Gate:
    def __init__(self, limits: Limits, start_s: float) -> None:
        self.limits = limits
        self.state = State.COUNTDOWN
        self.fault: Fault | None = None
        self.velocity = STILL
        self.sensors_fresh = False
        self.go_s = start_s + limits.countdown_s
        self._now_s = self._battery_good_s = self._moved_s = start_s
        self._doubt_since_s = math.inf
        self._finishing = False

    @property
    def ended(self) -> bool:
        return self.state is State.FINISHED or self.state is State.STOPPED

    def step(self, inputs: Inputs) -> Velocity:
        """The velocity to send now. Call it on every feedback packet, and whenever one is late."""
        if self.ended:
            return STILL
        limits, now_s, request = self.limits, inputs.now_s, inputs.request
        elapsed_s, self._now_s = now_s - self._now_s, now_s
        self.sensors_fresh = (
            now_s - inputs.feedback_s <= limits.feedback_age_s and now_s - inputs.frame_s <= limits.frame_age_s
        )
        if faults := inputs.faults | self._own_faults(inputs, elapsed_s) | self._doubt(inputs):
            self.fault = Fault(faults & -faults)
            return self._halt(State.STOPPED)
        if now_s < self.go_s:
            return self._halt(State.COUNTDOWN)
        if self._doubt_since_s < math.inf:
            return self._halt(State.ASKING)
        self._finishing |= request.finish
        if self._finishing:
            self._ramp(STILL, elapsed_s if self.sensors_fresh else math.inf)
            self.state = State.FINISHED if now_s - self._moved_s >= limits.settle_s else State.FINISHING
        elif self.sensors_fresh and now_s - request.time_s <= limits.request_age_s:
            wanted = clamp(request.speed_m_s, limits.speed_m_s), clamp(request.turn_rad_s, limits.turn_rad_s)
            self._ramp(wanted, elapsed_s)
            self.state = State.DRIVING
        else:
            self._halt(State.HOLDING)
        return self.velocity

    def _own_faults(self, inputs: Inputs, elapsed_s: float) -> int:
        limits, now_s, request = self.limits, inputs.now_s, inputs.request
        if inputs.battery_v > DANGEROUS_BATTERY_V:
            self._battery_good_s = now_s
        faults = 0
        if now_s - self._battery_good_s > limits.battery_sag_s:
            faults |= Fault.BATTERY
        if elapsed_s > limits.stall_s:
            faults |= Fault.FROZEN
        if inputs.tick_running_s > limits.stall_s:
            faults |= Fault.HUNG
        if not math.isfinite(request.speed_m_s + request.turn_rad_s + request.variance):
            faults |= Fault.NAN
        if now_s - inputs.feedback_s > limits.long_gap_s:
            faults |= Fault.FEEDBACK_LOST
        if now_s - inputs.frame_s > limits.long_gap_s:
            faults |= Fault.CAMERA_LOST
        if now_s - self.go_s >= limits.time_s:
            faults |= Fault.TIME_LIMIT
        if inputs.travelled_m >= limits.distance_m:
            faults |= Fault.DISTANCE_LIMIT
        return faults

    def _doubt(self, inputs: Inputs) -> int:
        """Doubt holds the robot until the gamepad takes over, and ends the run if none does."""
        if inputs.request.by_pad:
            self._doubt_since_s = math.inf
        elif self.limits.variance is not None and inputs.request.variance > self.limits.variance:
            self._doubt_since_s = min(self._doubt_since_s, inputs.now_s)
        patience_s = self.limits.help_s if inputs.pad_connected else 0.0
        return Fault.DOUBT if inputs.now_s - self._doubt_since_s >= patience_s else 0

    def _halt(self, state: State) -> Velocity:
        self._ramp(STILL, math.inf)
        self.state = state
        return STILL

    def _ramp(self, wanted: Velocity, elapsed_s: float) -> None:
        if self.velocity != STILL:
            self._moved_s = self._now_s
        self.velocity = ramp(self.velocity, wanted, elapsed_s, self.limits)


def ramp(now: Velocity, wanted: Velocity, elapsed_s: float, limits: Limits) -> Velocity:
    """As near to the wanted velocity as the acceleration limits allow."""
    if now == wanted:
        return now
    return (
        _approach(now[0], wanted[0], elapsed_s, limits.acceleration_m_s2),
        _approach(now[1], wanted[1], elapsed_s, limits.acceleration_rad_s2),
    )


def _approach(now: float, wanted: float, elapsed_s: float, rates: tuple[float, float]) -> float:
    change = wanted - now
    reach = rates[change * now < 0] * elapsed_s
    return wanted if abs(change) <= reach else now + math.copysign(reach, change)
