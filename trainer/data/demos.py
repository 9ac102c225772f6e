"""Demonstrations as arrays, from the simulator or from recordings."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from runtime.control.actuator import PAUSE
from runtime.episodes import folder
from runtime.episodes.audit import audit
from runtime.episodes.route import Features, Route, outline
from runtime.policy.spec import Signs
from runtime.vision.calibration import Calibration
from sims.tmaze.env import WAIT, TMazeEnv

# Mazes for training, for choosing members and for checking an export. `robot-eval` never reaches these seeds.
TRAINING_MAZES, VALIDATION_MAZES, EXPORT_MAZES = (n << 80 for n in (1, 2, 3))
LONGEST_TICKS = 6000
_HELD_OUT_SHARE = 5


class Demo(NamedTuple):
    features: Features  # (ticks, features)
    actions: NDArray[np.int64]  # what was done, by whoever drove
    taught: NDArray[np.bool_]  # the ticks to learn from

    @property
    def is_takeover(self) -> bool:
        return bool((~self.taught & (self.actions != PAUSE)).any())

    def route(self, signs: Signs) -> Route:
        return outline(self.features, self.actions.tolist(), signs)


@dataclass
class Dataset:
    signs: Signs
    training: list[Demo]
    held_out: list[Demo]  # empty when there are too few to spare any
    recorded: int
    simulated: int


def validation_seeds(count: int) -> range:
    return range(VALIDATION_MAZES, VALIDATION_MAZES + count)


def simulate(count: int, seed: int) -> list[Demo]:
    env = TMazeEnv()
    demos = []
    for index in range(count):
        features, actions, ended = [env.reset(seed=TRAINING_MAZES + (seed << 20) + index)[0]], [], False
        while not ended:
            action = env.expert()
            actions.append(PAUSE if action == WAIT else action)
            observation, _, done, timed_out, _ = env.step(action)
            features.append(observation)
            ended = done or timed_out
        demos.append(Demo(np.array(features[:-1]), np.array(actions), np.array(actions) != PAUSE))
    return demos


def read_recordings(
    places: list[Path], calibration: Calibration | None, say: Callable[[str], None]
) -> tuple[Signs, list[Demo]]:
    """Of these episodes and folders, the recordings fit to train on. What is wrong with the others is said first."""
    for path in places:
        if not path.exists():
            raise InputError(f"there is no folder {path}; give --demos one that robot-record wrote")
    paths = (path for place in places for path in (folder.episodes(place) if place.is_dir() else [place]))
    report = audit({path.resolve(): path for path in paths}.values(), calibration)
    for entry in report.entries:
        if entry.trains and len(entry.actions) > LONGEST_TICKS:
            entry.reject(f"longer than the limit of {LONGEST_TICKS} ticks")
    for finding in report.findings():
        say(f"Warning: {finding}")
    if idle := sum(not (entry.is_demonstration or any(entry.taught)) for entry in report.entries):
        say(f"{idle} runs had no takeover, so they teach nothing")
    entries = [entry for entry in report.entries if entry.trains]
    if not any(entry.finished for entry in entries):
        where = ", ".join(map(str, places))
        raise InputError(f"{where} holds no usable demonstration that ends with finish; record some with robot-record")
    return entries[0].episode.header.signs, [Demo(e.features, np.array(e.actions), np.array(e.taught)) for e in entries]


def assemble(signs: Signs | None, recorded: list[Demo], simulated_count: int, seed: int) -> Dataset:
    simulator_signs = TMazeEnv().signs
    signs = signs or simulator_signs
    if simulated_count and (set(signs.names), signs.marker) != (set(simulator_signs.names), simulator_signs.marker):
        raise InputError("the simulator's signs are a red marker, green and blue, and these are not; drop --simulated")
    columns = [simulator_signs.features.index(name) for name in signs.features] if simulated_count else []
    simulated = [demo._replace(features=demo.features[:, columns]) for demo in simulate(simulated_count, seed)]
    meaning = dict(demo.route(signs) for demo in simulated)
    for cues, turns in (demo.route(signs) for demo in recorded if not demo.is_takeover):
        if turns and meaning.get(cues, turns) != turns:
            raise InputError(f"the recordings have {Route(cues, turns)}, unlike the simulator; drop --simulated")
    (real, real_out), (made, made_out) = (_hold_out(demos, signs, seed) for demos in (recorded, simulated))
    # Recordings are repeated until they are half of a mixture, or the simulator would drown them.
    repeats = max(1, len(made) // max(1, len(real)))
    return Dataset(signs, real * repeats + made, real_out + made_out, len(recorded), len(simulated))


def _hold_out(demos: list[Demo], signs: Signs, seed: int) -> tuple[list[Demo], list[Demo]]:
    """About a fifth of each route's demonstrations. Takeovers all train: each is there to mend something."""
    by_route = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(demos)).tolist():
        if not demos[index].is_takeover:
            by_route[demos[index].route(signs)].append(index)
    held = {index for group in by_route.values() for index in group[: (len(group) + 1) // _HELD_OUT_SHARE]}
    return [demo for i, demo in enumerate(demos) if i not in held], [demos[i] for i in sorted(held)]
