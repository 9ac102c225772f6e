"""Running a logged episode through the detector, a policy and the gate again."""

import bisect
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from firmware_bridge.errors import InputError
from runtime.control.actuator import PAUSE
from runtime.control.gate import STILL, Gate, Velocity
from runtime.control.observer import Observer
from runtime.control.pilot import Pilot, signs_for
from runtime.episodes.reader import Episode
from runtime.episodes.records import Tick
from runtime.policy.session import Policy
from runtime.vision import photos
from runtime.vision.calibration import Calibration
from runtime.vision.camera import Frame
from runtime.vision.detector import Detector, Sighting, describe

# The log holds JPEG, and the run saw the camera's own pixels.
HEIGHT_TOLERANCE_PX, HEIGHT_TOLERANCE, NEARBY_TICKS = 3, 0.05, 2
# Another processor or onnxruntime may round differently.
NUMBER_TOLERANCE = 1e-4

_NUMBERS = ("features", "probabilities", "variance", "speed_m_s", "turn_rad_s")
_NO_IMAGE = np.zeros((0, 0, 3), np.uint8)

Sightings = list[Sighting]
Progress = Callable[[int], object]  # told of each frame done, since they take most of the time


class Difference(NamedTuple):
    stage: str
    tick: int
    logged: str
    replayed: str

    def __str__(self) -> str:
        return f"tick {self.tick}: the log has {self.logged}, the replay {self.replayed}"


class Check(NamedTuple):
    """How one stage's replay compares with the log."""

    stage: str
    unit: str
    compared: int
    differing: int
    first: Difference | None

    @classmethod
    def of(cls, stage: str, unit: str, results: Iterable[Difference | None]) -> Check:
        results = list(results)
        differences = [result for result in results if result]
        return cls(stage, unit, len(results), len(differences), differences[0] if differences else None)

    def __str__(self) -> str:
        if self.first is None:
            return f"{self.stage}: " + (f"all {self.compared} {self.unit} agree" if self.compared else "nothing logged")
        return f"{self.stage}: {self.differing} of {self.compared} {self.unit} differ, first at {self.first}"


def replay(
    episode: Episode,
    policy: Policy | None = None,
    calibration: Calibration | None = None,
    progress: Progress = lambda _: None,
) -> list[Check]:
    """By default each stage gets its logged inputs, with the log's own policy and calibration."""
    header = episode.header
    if not episode.ticks or episode.lacks_ticks:
        why = "lost ticks to a slow disk" if episode.ticks else "ended before its first tick"
        raise InputError(f"{episode.path} {why}, so it cannot be replayed; look at it with robot-review")
    if policy is None and header.policy:
        if episode.policy is None:
            raise InputError(f"{episode.path} lacks its policy; give --policy the file that drove, {header.policy}")
        policy = Policy(episode.policy, header.seed, header.policy)
    signs_for(policy, calibration or header.calibration)
    if policy and policy.spec.rate_hz != header.rate_hz:
        rates = f"{policy.spec.rate_hz:g} Hz and the log at {header.rate_hz:g} Hz"
        raise InputError(f"{policy.name} ticks at {rates}; choose a policy of the log's rate")
    if calibration is None or calibration == header.calibration:
        seen = episode
        found = [each[0] if each else None for each in _redetect(episode, [header.calibration], progress)]
    else:
        seen = reobserve(episode, calibration, progress)
        found = [tick.sightings for tick in seen.ticks]
    checks = [Check.of("detector", "ticks", _compare_sightings(episode, found))]
    if policy or seen is episode:
        decisions = _compare_decisions(seen, policy, same_sightings=seen is episode)
        checks.append(Check.of("policy" if policy else "observer", "ticks", decisions))
    return [*checks, Check.of("gate", "steps", _compare_steps(episode))]


def first_difference(checks: Iterable[Check]) -> Difference | None:
    return min((check.first for check in checks if check.first), key=lambda first: first.tick, default=None)


def reobserve(episode: Episode, calibration: Calibration, progress: Progress = lambda _: None) -> Episode:
    """The episode as it would have been seen with another calibration."""
    observer, ticks = Observer(calibration.observer), []
    found = _redetect(episode, [episode.header.calibration, calibration], progress)
    for tick, both in zip(episode.ticks, found, strict=True):
        if both is None:
            raise InputError(f"{episode.path} lacks the frame of tick {tick.index}; use it without --calibration")
        # Where the calibration changes nothing, the log stands: JPEG's noise is then no part of any difference.
        seen = tick.sightings if both[0] == both[1] else both[1]
        features = observer.observe(tick.time_s, tick.pose, tick.frame_s, seen) or []
        ticks.append(structs.replace(tick, sightings=seen, features=features))
    header = structs.replace(episode.header, calibration=calibration, signs=calibration.observer)
    return dataclasses.replace(episode, header=header, ticks=ticks)


def _redetect(
    episode: Episode, calibrations: list[Calibration], progress: Progress
) -> Iterator[list[Sightings] | None]:
    """What each calibration finds in each tick's frame, or None where the log lacks that frame."""
    detectors = [Detector(calibration) for calibration in calibrations]
    found = {}
    for index, jpeg in episode.frames():
        if (image := photos.decode(jpeg)) is not None:
            found[index] = [detect(image) for detect in detectors]
        progress(1)
    frame_s, sightings = None, None
    for tick in episode.ticks:
        if tick.frame_s != frame_s:
            frame_s, sightings = tick.frame_s, found.get(tick.index)
        yield sightings


def _compare_sightings(episode: Episode, found: list[Sightings | None]) -> Iterator[Difference | None]:
    """A sign may come into view, or leave it, a little sooner or later."""
    marker = episode.header.signs.marker
    names = [{sighting.name for sighting in tick.sightings} for tick in episode.ticks]
    for index, (tick, new) in enumerate(zip(episode.ticks, found, strict=True)):
        if new is None:
            continue
        nearby = names[max(0, index - NEARBY_TICKS) : index + NEARBY_TICKS + 1]
        same = set.intersection(*nearby) <= {sighting.name for sighting in new} <= set.union(*nearby)
        markers = [sighting for sighting in (*tick.sightings, *new) if sighting.name == marker]
        if same and len(markers) == 2:
            was, now = markers
            same = abs(was.distance_m / now.distance_m - 1) <= max(HEIGHT_TOLERANCE, HEIGHT_TOLERANCE_PX / was.box[3])
        yield None if same else Difference("detector", index, describe(tick.sightings, marker), describe(new, marker))


def _compare_decisions(episode: Episode, policy: Policy | None, same_sightings: bool) -> Iterator[Difference | None]:
    """The log's own policy on its own inputs must give the same numbers. Otherwise only action and doubt count.

    Another policy is held against whoever drove, gamepad included, except while they paused.
    """
    header, stage = episode.header, "policy" if policy else "observer"
    same_policy = policy is None or policy.sha256 == header.policy_sha256
    sightings = (tick.sightings for tick in episode.ticks)
    pilot = Pilot(policy, header.calibration, lambda _: next(sightings))
    for old in episode.ticks:
        pad_action = old.action if old.driver == "pad" and same_policy else None
        new = pilot.tick(old.time_s, old.pose, Frame(old.frame_s, _NO_IMAGE), pad_action)
        if old.action == PAUSE and not same_policy:
            continue
        logged = old.action_name(header.actions) + " in doubt" * (old.driver == "policy" and header.in_doubt(old))
        replayed = new.action_name(pilot.actions)
        if policy and new.driver == "policy" and new.variance > policy.threshold:
            replayed += " in doubt"
        if logged == replayed and same_policy and same_sightings:
            logged, replayed = _unequal_numbers(old, new)
        yield None if logged == replayed else Difference(stage, old.index, logged, replayed)


def _unequal_numbers(old: Tick, new: Tick) -> tuple[str, str]:
    for name in _NUMBERS:
        was, now = np.asarray(getattr(old, name)), np.asarray(getattr(new, name))
        if was.shape != now.shape or ((abs(was - now) > NUMBER_TOLERANCE) | (np.isnan(was) != np.isnan(now))).any():
            return f"{name} {was.round(5).tolist()}", f"{name} {now.round(5).tolist()}"
    return "", ""


def _compare_steps(episode: Episode) -> Iterator[Difference | None]:
    gate = Gate(episode.header.limits, episode.header.start_s)
    times_s = [tick.time_s for tick in episode.ticks]
    for step in episode.steps:
        allowed = gate.step(step.inputs)
        logged = step.state, (step.speed_m_s, step.turn_rad_s)
        replayed = gate.state.value, STILL if episode.header.dry_run else allowed
        if logged == replayed:
            yield None
        else:
            tick = max(0, bisect.bisect(times_s, step.inputs.now_s) - 1)
            yield Difference("gate", tick, _describe_step(*logged), _describe_step(*replayed))


def _describe_step(state: str, sent: Velocity) -> str:
    return f"{state} at {sent[0]} m/s and {sent[1]} rad/s"
