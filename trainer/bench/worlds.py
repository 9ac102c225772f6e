"""The street worlds and MiniGrid: the NTM through its exported file, and tuned baselines."""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from msgspec import structs

from runtime import Policy
from sims.draw import memory_plot
from sims.evaluation import mazes
from sims.worlds.catalogue import world
from sims.worlds.rollout import run_episodes
from sims.worlds.world import Episode
from trainer import tasks
from trainer.bench.learning import Learned, compare, tune
from trainer.bench.policies import MAZES, export
from trainer.bench.runner import Findings, Runner
from trainer.checkpoint import Checkpoint
from trainer.courses import closed_loop
from trainer.fit import fit
from trainer.settings import RECIPES, Settings


class Case(NamedTuple):
    episodes: int
    size: int | None = None
    scenario: str = "standard"
    wipe_memory: bool = False


_RANDOMISED = {"start varied": Case(100, None, "start-varied"), "signal varied": Case(100, None, "signal-varied")}
_WIPED = {"memory wiped": Case(100, wipe_memory=True)}
_CASES = {
    "tmaze-radar": {"both varied": Case(400), **_RANDOMISED, **_WIPED},
    "grid": {"both varied": Case(400), **_RANDOMISED, **_WIPED},
    "grid-memory": {
        "both varied": Case(400),
        **_RANDOMISED,
        "16 turns": Case(100, 16),
        "streets 3× as long": Case(100, None, "long-streets"),
        **_WIPED,
    },
    "minigrid-memory": {
        "size 17": Case(400),
        "size 101": Case(100, 101),
        "size 101, longest hallway": Case(100, 101, "full-length"),
        **_WIPED,
    },
}
_BASELINES = {"LSTM": "lstm", "GRU": "gru", "no memory": "feedforward"}
# A baseline has one member, which gets this many times a member's updates: the hard tasks give it all six members'.
_BASELINE_SHARE = {"tmaze-radar": 1, "grid": 2, "grid-memory": 6, "minigrid-memory": 6}


def learn_world(task: str, cases: dict[str, Case], settings: Settings) -> Learned:
    """Export refuses a policy that has not learned, so baselines drive in PyTorch, where no doubt stops them."""
    start_s = time.process_time()
    checkpoint = Checkpoint.untrained(task, tasks.prepare(task, settings.seed), settings)
    learned = Learned(fit(checkpoint, None, torch.device("cpu"), lambda _: None), time.process_time() - start_s, {})
    model = export(checkpoint).model if settings.model == "ntm" and cases else None
    for name, (episodes, size, scenario, wipe) in cases.items():
        place, (seeds,) = world(task, size, scenario), mazes(episodes, MAZES, episodes)
        if model:
            runs = run_episodes(model, place, seeds, wipe_memory=wipe, ignore_doubt=wipe)
            learned.found[f"{name}, %"] = 100 * sum(run.success for run in runs) / episodes
        elif settings.model != "ntm" and not wipe:
            (share,) = closed_loop.success(checkpoint.network, place, seeds, np.random.RandomState(MAZES))
            learned.found[f"{name}, %"] = 100 * share
    return learned


def _experiment(task: str, runner: Runner) -> Findings:
    recipe = structs.replace(RECIPES[task], updates=runner.count(RECIPES[task].updates))
    cases = {name: case._replace(episodes=runner.count(case.episodes)) for name, case in _CASES[task].items()}
    alone = structs.replace(recipe, members=1, updates=_BASELINE_SHARE[task] * recipe.updates)
    baselines = {name: structs.replace(alone, model=model) for name, model in _BASELINES.items()}
    baselines["no memory"] = structs.replace(baselines["no memory"], updates=recipe.updates)
    tuned = tune(runner, partial(learn_world, task, {}), baselines)
    rows, curves = compare(runner, partial(learn_world, task, cases), {"NTM": recipe} | tuned)
    return Findings(rows, {task: curves})


tmaze_radar, grid, grid_memory, minigrid_memory = (partial(_experiment, task) for task in _CASES)


def memory(runner: Runner) -> Findings:
    """The shipped policy's first sample, on a route of six turns."""
    ticks = []
    policy = Policy.load("grid-memory")
    with (place := world("grid-memory", 6)).make() as env:
        episode = Episode(place, env, seed=MAZES)
        while episode.running:
            seen, action = episode.features, policy.step(episode.features).action
            ticks.append((seen, action, policy.memory, policy.state("weightings")))
            episode.step(action)
    row = {"ticks": episode.ticks, "success": episode.success}
    return Findings([row], {"memory": memory_plot.draw(*map(np.array, zip(*ticks, strict=True)))})
