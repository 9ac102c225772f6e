"""Closed-loop trials through the camera image, the detector, the policy file, the gate and the serial bytes."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from msgspec import structs

from firmware_bridge.kobuki.odometry import Pose
from runtime.control.actuator import FORWARD
from runtime.control.gate import Limits
from runtime.control.loop import Loop
from runtime.control.observer import TURN_RAD
from runtime.control.pilot import Pilot
from runtime.episodes.route import HEADING
from runtime.policy.session import Decision, Policy
from runtime.vision.calibration import BUILT_IN, Calibration
from sims.lockstep import Lockstep
from sims.stage import Stage
from sims.tmaze.choices import Layout
from sims.tmaze.maze import place

MOST_EPISODES = 1_000_000
_BATCH = 10
_PARTING_M = -0.4  # from the junction's centre: up to here, good policies all drive straight on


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


class _Watched(Policy):
    """Notes its highest scores, and may be made to forget."""

    wipe_memory = False

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.peaks = self.peaks_before_turn = Peaks()
        self._turned = False

    def step(self, values: Any) -> Decision:
        decision, peaks = super().step(values), self.peaks
        spread = max(decision.probability_variance.tolist())
        self.peaks = Peaks(max(peaks.variance, decision.variance), max(peaks.spread, spread))
        self._turned |= isinstance(values, list) and abs(values[HEADING]) >= TURN_RAD
        if not self._turned:
            self.peaks_before_turn = self.peaks
        if self.wipe_memory:
            self.forget()
        return decision


class _Scout(Policy):
    """Drives straight on, and notes what it sees."""

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.seen: list[Any] = []

    def step(self, values: Any) -> Decision:
        self.seen.append(values)
        certain = np.eye(len(self.actions), dtype=np.float32)[FORWARD]
        return Decision(FORWARD, certain, 0.0, 0 * certain, certain)


def _limits(policy: Policy, conditions: Conditions) -> Limits:
    limits = Limits(countdown_s=0, time_s=conditions.max_steps / policy.spec.rate_hz).for_policy(policy.spec)
    return structs.replace(limits, variance=None) if conditions.ignore_doubt else limits


def _begin(policy: Policy, conditions: Conditions, seed: int) -> tuple[Stage, Loop]:
    stage = Stage(conditions.layout, seed, conditions.room)
    robot = Lockstep(stage).robot(conditions.calibration)
    policy.reset(seed)
    pilot = Pilot(policy, conditions.calibration, robot.detect)
    return stage, Loop(robot, pilot, _limits(policy, conditions), robot.clock())


def _finish(policy: _Watched, stage: Stage, loop: Loop) -> Trial:
    outcome = loop.run()
    stage.coast()
    return Trial(
        seed=stage.seed,
        side=stage.maze.side,
        success=outcome.fault is None and stage.maze.solved_by(stage.body),
        collision=stage.body.touched,
        doubt_stop=outcome.fault == "doubt",
        timeout=outcome.fault in ("time_limit", "distance_limit"),
        turned_rad=stage.body.most_turned_rad,
        peaks=policy.peaks,
        peaks_before_turn=policy.peaks_before_turn,
        duration_s=stage.time_s,
        reason=outcome.reason if outcome.fault else f"it finished in the {place(stage.body.pose)}",
        path=[*stage.path[::3], stage.body.pose],
    )


def _share_corridor(scout: _Scout, policies: list[_Watched], conditions: Conditions, seed: int) -> Iterator[Trial]:
    """The trials that the policies would have had alone, with the corridor simulated only once.

    A policy that answers all that the scout saw with a confident `forward` would have driven exactly the same way.
    So it goes on from a copy of the scout's world. Any other starts from the beginning.
    """
    stage, loop = _begin(scout, conditions, seed)
    while stage.body.pose.x_m < _PARTING_M and not loop.gate.ended:
        loop.step()
    for policy in policies:
        policy.reset(seed)
        limits = _limits(policy, conditions)
        if (
            (policy.features, policy.spec.actions, policy.spec.rate_hz)
            == (scout.features, scout.spec.actions, scout.spec.rate_hz)
            and all(policy.step(features).action == FORWARD for features in scout.seen)
            and policy.peaks.variance <= (limits.variance or math.inf)
        ):
            own_stage, own_loop = copy.deepcopy((stage, loop), {id(scout): policy})
            own_loop.gate.limits = limits
            yield _finish(policy, own_stage, own_loop)
        else:
            yield _finish(policy, *_begin(policy, conditions, seed))


def drive(models: Sequence[bytes], conditions: Conditions, seeds: Iterable[int]) -> list[list[Trial]]:
    """For each seed's maze, the trial of each policy file."""
    policies = [_Watched(model) for model in models]
    for policy in policies:
        policy.wipe_memory = conditions.wipe_memory
    if len(policies) == 1:
        return [[_finish(policies[0], *_begin(policies[0], conditions, seed))] for seed in seeds]
    scout = _Scout(models[0])
    return [list(_share_corridor(scout, policies, conditions, seed)) for seed in seeds]


def mazes(episodes: int, seed: int, batch: int) -> list[range]:
    """Maze seeds, in batches. Each `seed` has a million mazes of its own."""
    seeds = range(seed * MOST_EPISODES, seed * MOST_EPISODES + episodes)
    return [seeds[start : start + batch] for start in range(0, episodes, batch)]


def run_trials(policy: Policy, conditions: Conditions, episodes: int, seed: int, jobs: int = 1) -> Iterator[Trial]:
    """The number of jobs does not change the results."""
    batches = (delayed(drive)([policy.model], conditions, seeds) for seeds in mazes(episodes, seed, _BATCH))
    for batch in Parallel(jobs if episodes > 3 * _BATCH else 1, return_as="generator")(batches):
        yield from (trial for (trial,) in batch)


def rates(runs: Sequence[Any]) -> dict[str, float]:
    """How the runs ended, in the T-maze or in any world."""
    endings = ("success", "collision", "doubt_stop", "timeout")
    return {"episodes": len(runs)} | {name: sum(getattr(run, name) for run in runs) / len(runs) for name in endings}


def summarise(trials: Sequence[Trial]) -> dict[str, float]:
    return rates(trials) | {
        "doubt_stop_before_turn": sum(t.doubt_stop and t.turned_rad < TURN_RAD for t in trials) / len(trials),
        "simulated_s": round(math.fsum(t.duration_s for t in trials), 1),
    }
