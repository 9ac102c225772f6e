"""From a task's name, and perhaps recordings, to its course."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from firmware_bridge.errors import InputError
from runtime.vision.calibration import load
from sims.worlds import plays
from sims.worlds.catalogue import world
from sims.worlds.names import WORLDS
from sims.worlds.world import World
from trainer.courses.copy import CopyCourse
from trainer.courses.course import Course
from trainer.courses.robot import RobotCourse
from trainer.courses.world import DEMONSTRATIONS, WorldCourse
from trainer.data.demos import Demo, assemble, read_recordings
from trainer.settings import SIMULATED

# Members that also pass these, as (size, scenario), are preferred. None is trained on.
_EXAMS: dict[str, list[tuple[int | None, str]]] = {
    "grid-memory": [(12, "standard"), (3, "long-streets")],
    "minigrid-memory": [(51, "full-length")],
}


def _exams(task: str) -> list[World]:
    return [world(task, *exam) for exam in _EXAMS.get(task, [])]


def prepare(
    task: str,
    seed: int,
    demos: tuple[Path, ...] = (),
    simulated: int | None = None,
    calibration: Path | None = None,
    say: Callable[[str], None] = print,
) -> Course:
    """Any name but those of the worlds and the copy task is a task for the robot."""
    if simulated is None:
        simulated = 0 if demos else DEMONSTRATIONS if task in WORLDS else SIMULATED
    if calibration and (task in WORLDS or not demos):
        raise InputError("--calibration is for the frames in a robot's recordings; drop it")
    if task == "copy":
        if demos:
            raise InputError("the copy task makes its own strings; drop --demos")
        return CopyCourse()
    if task in WORLDS:
        played = [
            Demo(np.array(play.features, np.float32), np.array(play.actions), np.ones(len(play.actions), bool))
            for play in plays.read_all(demos, world(task), say)
        ]
        return WorldCourse.gather(world(task), simulated, seed, played, _exams(task))
    room = load(calibration) if calibration else None
    signs, recorded = read_recordings(list(demos), room, say) if demos else (None, [])
    return RobotCourse(assemble(signs, recorded, simulated, seed))


def restore(content: dict[str, Any]) -> Course:
    """The course in a checkpoint."""
    if "signs" in content:
        return RobotCourse.restored(content)
    if "world" in content:
        return WorldCourse.restored(content, world(content["task"]), _exams(content["task"]))
    return CopyCourse()
