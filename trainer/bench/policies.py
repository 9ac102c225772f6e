"""The two jobs of every robot benchmark: making a policy as `make export` does, and trying it as `robot-eval` does."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

import torch
from msgspec import Struct

from runtime import Policy
from sims.evaluation import Conditions, Trial, run_trials
from trainer.bench.runner import Runner
from trainer.checkpoint import Checkpoint
from trainer.data.demos import Dataset
from trainer.export.build import build
from trainer.export.verify import ExportError
from trainer.fit import fit
from trainer.settings import Settings

_Key = TypeVar("_Key", bound=Hashable)
MAZES = 1  # `robot-eval --seed 1` has the same ones


class Made(Struct):
    model: bytes | None
    refusal: str = ""


class Attempt(NamedTuple):
    made: Made
    conditions: Conditions
    episodes: int


def make_policy(data: Dataset, seed: int) -> Made:
    checkpoint = Checkpoint.untrained("tmaze", data, Settings(seed=seed))
    fit(checkpoint, None, torch.device("cpu"), lambda _: None)
    try:
        return Made(build(checkpoint, 32, "turn", lambda _: None)[0].model)
    except ExportError as error:
        return Made(None, str(error))


def drive_mazes(model: bytes, conditions: Conditions, episodes: int) -> list[Trial]:
    return [trial._replace(path=[]) for trial in run_trials(Policy(model), conditions, episodes, MAZES)]


def try_all(runner: Runner, attempts: Mapping[_Key, Attempt]) -> dict[_Key, list[Trial]]:
    """A policy that export refused has no trials."""
    jobs = {
        key: partial(drive_mazes, made.model, conditions, runner.count(episodes))
        for key, (made, conditions, episodes) in attempts.items()
        if made.model
    }
    return {key: [] for key in attempts} | runner.run(jobs, "driving")
