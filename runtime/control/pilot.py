"""One tick: a frame and a pose in, a record of what was seen and wanted out."""

import math
from collections.abc import Callable

from cv2.typing import MatLike

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import ACTIONS, PAUSE, RATE_HZ, Actuator
from runtime.control.gate import Request
from runtime.control.observer import Observer
from runtime.episodes.records import Tick
from runtime.policy.session import Policy
from runtime.policy.spec import Signs
from runtime.vision.calibration import Calibration
from runtime.vision.camera import Frame
from runtime.vision.detector import Sighting

Detect = Callable[[MatLike], list[Sighting]]


def signs_for(policy: Policy | None, calibration: Calibration) -> Signs:
    """The signs to observe. Refuses a policy that cannot drive in this room."""
    if policy is None:
        return calibration.observer
    if policy.spec.action_kind != "velocity" or policy.spec.observer is None:
        raise InputError(f"the policy {policy.name} is for a world with no robot; try it with robot-eval")
    calibration.require(policy.spec.observer)
    return policy.spec.observer


class Pilot:
    """Lasts one episode. With no policy, only the gamepad drives."""

    def __init__(self, policy: Policy | None, calibration: Calibration, detect: Detect) -> None:
        self.policy = policy
        self.signs = signs_for(policy, calibration)
        self.actions = policy.spec.actions if policy else ACTIONS
        self.rate_hz = policy.spec.rate_hz if policy else RATE_HZ
        self._detect = detect
        self._observer = Observer(self.signs)
        self._actuator = Actuator(self.actions)
        self._ticks = 0
        if policy:
            policy.reset()

    def tick(self, now_s: float, pose: Pose, frame: Frame, pad_action: int | None) -> Tick:
        """The gamepad drives when `pad_action` is given. The policy still watches, so that its memory stays whole."""
        tick = Tick(self._ticks, now_s, frame.time_s, pose, self._detect(frame.image))
        self._ticks += 1
        if features := self._observer.observe(now_s, pose, frame.time_s, tick.sightings):
            tick.features = features
            if self.policy:
                decision = self.policy.step(features)
                tick.driver, tick.action = "policy", decision.action
                tick.probabilities = decision.probabilities.tolist()
                tick.variance = decision.variance if math.isfinite(sum(tick.probabilities)) else math.nan
                tick.samples = decision.sample_probabilities.ravel().tolist()
                tick.memory = self.policy.memory.ravel().tolist()
            if pad_action is not None:
                tick.driver, tick.action = "pad", pad_action
        tick.speed_m_s, tick.turn_rad_s = self._actuator.velocity(tick.action, pose.heading_rad)
        return tick

    def request(self, tick: Tick) -> Request:
        finish = tick.action != PAUSE and self.actions[tick.action].ends_run
        return Request(tick.time_s, tick.speed_m_s, tick.turn_rad_s, tick.variance, finish, tick.driver == "pad")

    def explain_doubt(self, tick: Tick, seen: set[str]) -> str:
        ranked = sorted(zip(tick.probabilities, (action.name for action in self.actions), strict=True), reverse=True)
        likely = ranked[:2] + [choice for choice in ranked[2:] if choice[0] >= 0.1]
        cues = [name for name in self.signs.names if name in seen and name != self.signs.marker]
        return (
            f"it is unsure whether to choose {' or '.join(f'{name} ({p:.0%})' for p, name in likely)}, "
            f"having seen {' and '.join(cues) or 'no cue'} on the way; check the signs with robot-detect"
        )
