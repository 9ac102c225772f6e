"""Running a logged episode through the detector, a policy and the gate again."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from firmware_bridge.errors import InputError
from runtime.control.actuator import PAUSE
from runtime.control.gate import STILL, Gate
from runtime.control.observer import Observer
from runtime.control.pilot import Pilot
from runtime.episodes.reader import Episode
from runtime.policy.session import Policy
from runtime.vision import photos
from runtime.vision.calibration import Calibration
from runtime.vision.camera import Frame
from runtime.vision.detector import Detector, Sighting, describe

# The log holds JPEG, and the run saw the camera's own pixels.
HEIGHT_TOLERANCE_PX, HEIGHT_TOLERANCE = 3, 0.05
# Another processor or onnxruntime may round differently.
PROBABILITY_TOLERANCE = 1e-4

_NO_IMAGE = np.zeros((0, 0, 3), np.uint8)


class Difference(NamedTuple):
    stage: str
    tick: int
    logged: str
    replayed: str


def _redetect(episode: Episode, calibration: Calibration) -> Iterator[list[Sighting]]:
    """The sightings in each tick's frame."""
    detect = Detector(calibration)
    images = ((index, photos.decode(jpeg)) for index, jpeg in episode.frames())
    found = {index: detect(image) for index, image in images if image is not None}
    sightings: list[Sighting] = []
    frame_s = None
    for tick in episode.ticks:
        if tick.frame_s != frame_s:
            if tick.index not in found:
                raise InputError(f"{episode.path} lacks the frame of tick {tick.index}; use it without --calibration")
            frame_s, sightings = tick.frame_s, found[tick.index]
        yield sightings


def reobserve(episode: Episode, calibration: Calibration) -> Episode:
    """The episode as it would have been seen with another calibration."""
    observer = Observer(calibration.observer)
    ticks = [
        structs.replace(
            tick, sightings=seen, features=observer.observe(tick.time_s, tick.pose, tick.frame_s, seen) or []
        )
        for tick, seen in zip(episode.ticks, _redetect(episode, calibration), strict=True)
    ]
    header = structs.replace(episode.header, calibration=calibration, signs=calibration.observer)
    return dataclasses.replace(episode, header=header, ticks=ticks)


def detector_difference(logged: Episode, replayed: Episode) -> Difference | None:
    """A sign may come into view, or leave it, a frame sooner or later."""
    marker = logged.header.signs.marker
    names = [{sighting.name for sighting in tick.sightings} for tick in logged.ticks]
    for index, (old, new) in enumerate(zip(logged.ticks, replayed.ticks, strict=True)):
        nearby = names[max(0, index - 2) : index + 3]
        seen = {sighting.name for sighting in new.sightings}
        same = set.intersection(*nearby) <= seen <= set.union(*nearby)
        distances = [s.distance_m for tick in (old, new) for s in tick.sightings if s.name == marker]
        if same and len(distances) == 2:
            tall = next(s.box[3] for s in old.sightings if s.name == marker)
            same = abs(distances[0] / distances[1] - 1) <= max(HEIGHT_TOLERANCE, HEIGHT_TOLERANCE_PX / tall)
        if not same:
            return Difference("detector", old.index, *(describe(tick.sightings, marker) for tick in (old, new)))
    return None


def policy_difference(episode: Episode, policy: Policy | None, exact: bool) -> Difference | None:
    """The first tick with another action; if `exact`, with other features, probabilities or velocity too."""
    sightings = (tick.sightings for tick in episode.ticks)
    pilot = Pilot(policy, episode.header.calibration, lambda _: next(sightings))
    for old in episode.ticks:
        by_pad = old.action if old.driver == "pad" and (exact or not policy or old.probabilities) else None
        new = pilot.tick(old.time_s, old.pose, Frame(old.frame_s, _NO_IMAGE), by_pad)
        logged = "pause" if old.action == PAUSE else episode.header.actions[old.action].name
        replayed = "pause" if new.action == PAUSE else pilot.actions[new.action].name
        threshold = episode.header.limits.variance
        logged += " in doubt" * (threshold is not None and old.variance > threshold)
        replayed += " in doubt" * (policy is not None and new.variance > policy.threshold)
        if logged != replayed and (exact or old.action != PAUSE):
            return Difference("policy", old.index, logged, replayed)
        for what in ("features", "probabilities", "speed_m_s", "turn_rad_s") if exact else ():
            was, now = np.asarray(getattr(old, what)), np.asarray(getattr(new, what))
            if was.shape != now.shape or not np.allclose(was, now, atol=PROBABILITY_TOLERANCE):
                return Difference("policy", old.index, f"{what} {was.round(4).tolist()}", str(now.round(4).tolist()))
    return None


def gate_difference(episode: Episode) -> Difference | None:
    gate = Gate(episode.header.limits, episode.header.start_s)
    for step in episode.steps:
        allowed = gate.step(step.inputs)
        logged = step.state, (step.speed_m_s, step.turn_rad_s)
        replayed = gate.state.value, STILL if episode.header.dry_run else allowed
        if logged != replayed:
            tick = max((tick.index for tick in episode.ticks if tick.time_s <= step.inputs.now_s), default=0)
            return Difference("gate", tick, str(logged), str(replayed))
    return None
