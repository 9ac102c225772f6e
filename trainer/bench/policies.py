"""The two jobs of every robot benchmark: making a policy as `make export` does, and trying it as `robot-eval` does."""

from collections.abc import Hashable, Mapping
from functools import partial

import torch
from msgspec import Struct

from sims.evaluation import Conditions, Trial, drive, mazes
from trainer.bench.runner import Runner
from trainer.checkpoint import Checkpoint
from trainer.courses.course import ExportError
from trainer.courses.robot import RobotCourse
from trainer.data.demos import Dataset
from trainer.export.build import build
from trainer.fit import fit
from trainer.settings import Settings

MAZES = 1  # `robot-eval --seed 1` has the same ones
_BATCH = 25


class Made(Struct):
    model: bytes | None
    refusal: str = ""


def make_policy(data: Dataset, seed: int) -> Made:
    checkpoint = Checkpoint.untrained("tmaze", RobotCourse(data), Settings(seed=seed))
    fit(checkpoint, None, torch.device("cpu"), lambda _: None)
    return export(checkpoint)


def export(checkpoint: Checkpoint) -> Made:
    try:
        return Made(build(checkpoint, 32, "turn", lambda _: None)[0].model)
    except ExportError as error:
        return Made(None, str(error))


def drive_mazes(models: list[bytes], conditions: Conditions, seeds: range) -> list[list[Trial]]:
    return [[trial._replace(path=[]) for trial in maze] for maze in drive(models, conditions, seeds)]


def try_all[Key: Hashable](
    runner: Runner, made: Mapping[Key, Made], conditions: Conditions, episodes: int, title: str = "driving"
) -> dict[Key, list[Trial]]:
    """All policies get the same mazes. One that export refused has no trials."""
    models = {key: policy.model for key, policy in made.items() if policy.model}
    batches = mazes(runner.count(episodes), MAZES, _BATCH) if models else []
    jobs = {seeds: partial(drive_mazes, list(models.values()), conditions, seeds) for seeds in batches}
    by_maze = [maze for batch in runner.run(jobs, title).values() for maze in batch]
    return {key: [] for key in made} | dict(zip(models, map(list, zip(*by_maze, strict=True)), strict=True))
