"""What cannot be done from outside the command's process. It lives here so that the runtime holds no test code."""

import errno
import math
import os
import time
from pathlib import Path
from typing import Any

from sims.live import mailbox
from sims.live.mailbox import Mailbox

POLICY_FAULTS, DISK_FAULTS = ("exception", "hang", "nan"), ("disk-full", "disk-slow")


def install() -> None:
    box = mailbox.attach(Path(os.environ[mailbox.VARIABLE]))
    fault = box.fault.decode()
    if fault in POLICY_FAULTS:
        _break_policy(box, fault)
    if fault in DISK_FAULTS:
        _break_disk(box, fault)
    if box.has_pad:
        _plug_in_pad(box)


def _strikes(box: Mailbox) -> bool:
    """True once: the first time after the trigger."""
    if not box.triggered or box.struck_s:
        return False
    box.struck_s = time.monotonic()
    return True


def _break_policy(box: Mailbox, fault: str) -> None:
    from runtime.policy.session import Decision, Policy

    healthy = Policy.step

    def step(policy: Policy, values: Any) -> Decision:
        decision = healthy(policy, values)
        if not _strikes(box):
            return decision
        if fault == "exception":
            raise RuntimeError("injected by robot-sim")
        if fault == "hang":
            time.sleep(1.0)
            return decision
        return decision._replace(probabilities=decision.probabilities * math.nan)

    Policy.step = step  # type: ignore[method-assign, assignment]


def _break_disk(box: Mailbox, fault: str) -> None:
    healthy = os.fsync

    def fsync(fd: Any) -> None:
        if _strikes(box):
            if fault == "disk-full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            time.sleep(5.0)
        healthy(fd)

    os.fsync = fsync


def _plug_in_pad(box: Mailbox) -> None:
    """The pad takes the mailbox's state just before each time that SDL is asked for events."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    from sims.people.controls import Controls, VirtualPad

    pad, real = VirtualPad(), pygame.event.get

    def get(*args: Any, **kwargs: Any) -> list[pygame.event.Event]:
        pad.show(Controls(box.x, box.y, box.buttons))
        return real(*args, **kwargs)

    pygame.event.get = get
