"""Closed-loop trials through the camera image, the detector, the policy file, the gate and the serial bytes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from msgspec import structs

from firmware_bridge.kobuki.odometry import Pose
from runtime.control.gate import Inputs, Limits, State, Velocity
from runtime.control.loop import Loop
from runtime.control.observer import TURN_RAD
from runtime.control.pilot import Pilot
from runtime.episodes.records import Tick
from runtime.policy.session import Policy
from runtime.vision.calibration import BUILT_IN, Calibration
from runtime.vision.camera import Frame
from sims.lockstep import Lockstep
from sims.stage import Stage
from sims.tmaze.choices import Layout

MOST_EPISODES = 1_000_000
_BATCH = 10


@dataclass(frozen=True)
class Conditions:
    layout: Layout = field(default_factory=Layout)
    calibration: Calibration = BUILT_IN
    max_steps: int = 600
    wipe_memory: bool = False
    ignore_doubt: bool = False
    room: int | None = None  # by default every maze has a room of its own


class Peaks(NamedTuple):
    variance: float = 0.0  # what the gate thresholds
    spread: float = 0.0  # the thesis's score: the variance of an action's probability across samples


class Trial(NamedTuple):
    seed: int
    side: int
    success: bool
    collision: bool
    doubt_stop: bool
    timeout: bool
    turned_rad: float
    peaks: Peaks
    peaks_before_turn: Peaks
    duration_s: float
    reason: str
    path: list[Pose]


class _Probe:
    def __init__(self, policy: Policy, wipe_memory: bool) -> None:
        self.peaks = self.peaks_before_turn = Peaks()
        self._turned = False
        self._forgetful = policy if wipe_memory else None

    def on_tick(self, tick: Tick, frame: Frame) -> None:
        if tick.samples:
            spread = np.array(tick.samples).reshape(-1, len(tick.probabilities)).var(0).max().item()
            self.peaks = Peaks(max(self.peaks.variance, tick.variance), max(self.peaks.spread, spread))
        self._turned |= abs(tick.pose.heading_rad) >= TURN_RAD
        if not self._turned:
            self.peaks_before_turn = self.peaks
        if self._forgetful:
            self._forgetful.forget()

    def on_step(self, inputs: Inputs, state: State, sent: Velocity) -> None:
        pass


def run_trial(policy: Policy, conditions: Conditions, seed: int) -> Trial:
    stage = Stage(conditions.layout, seed, conditions.room)
    robot = Lockstep(stage).robot(conditions.calibration)
    limits = Limits(countdown_s=0, time_s=conditions.max_steps / policy.spec.rate_hz).for_policy(policy.spec)
    if conditions.ignore_doubt:
        limits = structs.replace(limits, variance=None)
    policy.reset(seed)
    probe = _Probe(policy, conditions.wipe_memory)
    outcome = Loop(robot, Pilot(policy, conditions.calibration, robot.detect), limits, robot.clock()).run([probe])
    stage.coast()
    return Trial(
        seed=seed,
        side=stage.maze.side,
        success=outcome.fault is None and stage.maze.solved_by(stage.body),
        collision=stage.body.touched,
        doubt_stop=outcome.fault == "doubt",
        timeout=outcome.fault in ("time_limit", "distance_limit"),
        turned_rad=stage.body.most_turned_rad,
        peaks=probe.peaks,
        peaks_before_turn=probe.peaks_before_turn,
        duration_s=stage.time_s,
        reason=outcome.reason,
        path=[*stage.path[::3], stage.body.pose],
    )


def _run_batch(model: bytes, conditions: Conditions, seeds: range) -> list[Trial]:
    policy = Policy(model)
    return [run_trial(policy, conditions, seed) for seed in seeds]


def run_trials(policy: Policy, conditions: Conditions, episodes: int, seed: int, jobs: int = 1) -> Iterator[Trial]:
    """Each `seed` has a million mazes of its own. The number of jobs does not change the results."""
    seeds = range(seed * MOST_EPISODES, seed * MOST_EPISODES + episodes)
    batches = (delayed(_run_batch)(policy.model, conditions, seeds[i : i + _BATCH]) for i in range(0, episodes, _BATCH))
    for batch in Parallel(jobs if episodes > 3 * _BATCH else 1, return_as="generator")(batches):
        yield from batch


def summarise(trials: Sequence[Trial]) -> dict[str, float]:
    count = len(trials)
    return {
        "episodes": count,
        "success": sum(t.success for t in trials) / count,
        "collision": sum(t.collision for t in trials) / count,
        "doubt_stop": sum(t.doubt_stop for t in trials) / count,
        "doubt_stop_before_turn": sum(t.doubt_stop and t.turned_rad < TURN_RAD for t in trials) / count,
        "timeout": sum(t.timeout for t in trials) / count,
        "simulated_s": round(math.fsum(t.duration_s for t in trials), 1),
    }
