"""Everything that ends a run early. Each is one bit, so a new fault adds no branch to the gate."""

from collections.abc import Iterable
from enum import IntEnum

from firmware_bridge.kobuki.feedback import Feedback


class Fault(IntEnum):
    """Logs hold these values. Of several at once, the lowest is reported."""

    BUMPER = 1 << 0
    CLIFF = 1 << 1
    WHEEL_DROP = 1 << 2
    OVERCURRENT = 1 << 3
    BUTTON = 1 << 4
    CHARGER = 1 << 5
    BATTERY = 1 << 6
    SIGNAL = 1 << 7
    ERROR = 1 << 8
    FROZEN = 1 << 9
    CABLE = 1 << 10
    GUARDIAN = 1 << 11
    HUNG = 1 << 12
    NAN = 1 << 13
    FEEDBACK_LOST = 1 << 14
    CAMERA_LOST = 1 << 15
    PAD_LOST = 1 << 16
    PAD_STOP = 1 << 17
    TIME_LIMIT = 1 << 18
    DISTANCE_LIMIT = 1 << 19
    DOUBT = 1 << 20


REASONS = {
    Fault.BUMPER: "the bumper was pressed; clear the way",
    Fault.CLIFF: "a cliff sensor sees no floor; move the robot away from the edge, or off a very dark floor",
    Fault.WHEEL_DROP: "a wheel drop: the robot was lifted or hangs over an edge; put it on the floor",
    Fault.OVERCURRENT: "a motor reports overcurrent; free the wheels",
    Fault.BUTTON: "a button on the base was pressed",
    Fault.CHARGER: "the charger is plugged in; unplug it, or take the robot off its dock",
    Fault.BATTERY: "the battery is dangerously low; charge it",
    Fault.SIGNAL: "interrupted by a signal",
    Fault.ERROR: "an error in the program",
    Fault.FROZEN: "the program froze; find what else keeps this computer busy",
    Fault.CABLE: "the serial port went away; check the base's USB cable",
    Fault.GUARDIAN: "the motor guardian died or stopped answering; start again",
    Fault.HUNG: "the policy hung: a tick took too long; run robot-check to time it",
    Fault.NAN: "the policy gave NaN; export it again",
    Fault.FEEDBACK_LOST: "feedback from the base stayed stale; check its switch and USB cable",
    Fault.CAMERA_LOST: "the camera stayed stale; check its cable",
    Fault.PAD_LOST: "the gamepad disconnected while driving; connect it again",
    Fault.PAD_STOP: "stopped from the gamepad",
    Fault.TIME_LIMIT: "the time limit was reached; raise --max-time if the task needs longer",
    Fault.DISTANCE_LIMIT: "the distance limit was reached; raise --max-distance if the task needs more",
    Fault.DOUBT: "the policy is in doubt",
}

# After these, there is no point in waiting for another trial.
ENDS_SESSION = Fault.SIGNAL | Fault.ERROR | Fault.FROZEN | Fault.CABLE | Fault.GUARDIAN | Fault.HUNG | Fault.NAN


def reported(packets: Iterable[Feedback]) -> int:
    """The faults in any of the packets. One in a late packet counts too: it did happen."""
    faults = 0
    for p in packets:
        if p.bumper or p.cliff or p.wheel_drop or p.overcurrent or p.buttons or p.charger:
            flags = (p.bumper, p.cliff, p.wheel_drop, p.overcurrent, p.buttons, p.charger)
            faults |= sum(fault for fault, flag in zip(Fault, flags, strict=False) if flag)
    return faults
