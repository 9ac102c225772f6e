"""From sightings and odometry to a policy's features. Absolute position is never among them."""

import math
from collections import deque
from collections.abc import Iterable

from firmware_bridge.kobuki.odometry import Pose
from runtime.policy.spec import Signs
from runtime.vision.detector import Sighting

UNSEEN_DISTANCE_M = 5.0
TURN_RAD = math.radians(20)  # Anything less is a steering correction.
_ROTATING_RAD_S = 0.15
_VOTES = 3


class Observer:
    """Each sign is voted on by the last three frames, so one wrong frame never reaches the policy."""

    def __init__(self, signs: Signs) -> None:
        self._signs = signs
        self._frames: deque[dict[str, float]] = deque(maxlen=_VOTES)
        self._frame_s = -math.inf
        self._time_s = -math.inf
        self._heading_rad = 0.0
        self._rotation_rad = 0.0
        self._turn_ended_m = 0.0

    def observe(self, time_s: float, pose: Pose, frame_s: float, sightings: Iterable[Sighting]) -> list[float] | None:
        """The features, in the order of `Signs.features`; None until three frames have been seen."""
        self._track_turns(time_s, pose)
        if frame_s != self._frame_s:  # A slow camera's repeated frame has one vote.
            self._frame_s = frame_s
            self._frames.append({sighting.name: sighting.distance_m for sighting in sightings})
        if len(self._frames) < _VOTES:
            return None
        a, b, c = self._frames
        distance_m = sorted(frame.get(self._signs.marker, math.inf) for frame in self._frames)[1]
        return [
            distance_m if distance_m < math.inf else UNSEEN_DISTANCE_M,
            *(float((name in a) + (name in b) + (name in c) >= 2) for name in self._signs.names),
            pose.heading_rad,
            pose.travelled_m - self._turn_ended_m,
        ]

    def _track_turns(self, time_s: float, pose: Pose) -> None:
        change = pose.heading_rad - self._heading_rad
        if abs(change) < _ROTATING_RAD_S * min(time_s - self._time_s, 0.2):
            self._rotation_rad = 0.0
        else:
            self._rotation_rad = change + (self._rotation_rad if change * self._rotation_rad > 0 else 0.0)
        if abs(self._rotation_rad) > TURN_RAD:
            self._turn_ended_m = pose.travelled_m
        self._time_s, self._heading_rad = time_s, pose.heading_rad
