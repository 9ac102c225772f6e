"""What an episode holds."""

from typing import Literal

from msgspec import Struct

from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import PAUSE
from runtime.control.gate import Inputs, Limits
from runtime.policy.spec import Action, Signs
from runtime.vision.calibration import Calibration
from runtime.vision.detector import Sighting

FORMAT = 1


class Header(Struct, frozen=True):
    format: int
    kind: Literal["run", "demonstration"]
    start_s: float  # on the monotonic clock, like every time in the episode
    date: str  # by the robot's calendar, which is often wrong
    calibration: Calibration
    limits: Limits
    signs: Signs
    actions: tuple[Action, ...]
    rate_hz: float
    dry_run: bool = False
    policy: str | None = None
    policy_sha256: str | None = None
    seed: int = 0
    memory_shape: tuple[int, ...] = (0, 0)

    def in_doubt(self, tick: Tick) -> bool:
        return self.limits.variance is not None and tick.variance > self.limits.variance


class Tick(Struct):
    index: int
    time_s: float
    frame_s: float
    pose: Pose
    sightings: list[Sighting]
    features: list[float] = []  # none until the observer has seen enough frames
    driver: Literal["policy", "pad", "nobody"] = "nobody"
    action: int = PAUSE
    speed_m_s: float = 0.0  # asked for; a `Step` has what was sent
    turn_rad_s: float = 0.0
    probabilities: list[float] = []
    variance: float = 0.0
    samples: list[float] = []  # (samples, actions), flattened
    memory: list[float] = []  # the first sample's, flattened

    def action_name(self, actions: tuple[Action, ...]) -> str:
        return "pause" if self.action == PAUSE else actions[self.action].name


class Step(Struct, frozen=True):
    """One step of the gate."""

    inputs: Inputs
    state: str
    speed_m_s: float
    turn_rad_s: float


class Outcome(Struct, frozen=True):
    outcome: str  # "finished" or "stopped"
    fault: str | None
    reason: str
    ticks: int
    duration_s: float
    repeated_frames: int  # ticks for which the camera had nothing new
    damaged_packets: int
    traceback: str = ""


class Closing(Struct, frozen=True):
    """The last record of a whole file."""

    verdict: Literal["right", "wrong"] | None  # the user's
    lost: str  # what a slow disk kept out of the file
