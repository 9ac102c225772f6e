"""From a demonstration in a Gymnasium world to training sequences, at any pace."""

import numpy as np
from numpy.typing import NDArray

from trainer.data.batches import Lesson
from trainer.data.demos import Demo

_ONSET_WEIGHT = 5.0  # Only a manoeuvre's first tick needs the memory: on the others, the senses show it under way.


def label(demo: Demo, actions: int, flags: int, usual: int, manoeuvre_ticks: int) -> tuple[Lesson, NDArray[np.bool_]]:
    """The lesson, and the ticks that no pace may drop: where a flag changes or a manoeuvre starts.

    A manoeuvre is any action but the `usual` one, held for `manoeuvre_ticks`. Up to its start it is the leaning.
    """
    targets = np.eye(actions, dtype=np.float32)[demo.actions]
    leanings = np.zeros_like(targets)
    vital = np.append(True, np.diff(demo.features[:, :flags], axis=0).any(1))
    vital[-1] = True
    if manoeuvre_ticks:
        starts = np.flatnonzero(np.diff(demo.actions, prepend=-1))
        ends = np.append(starts[1:], len(targets))
        held = (ends - starts >= manoeuvre_ticks) & (demo.actions[starts] != usual)
        for since, onset in zip([0, *ends[held]], starts[held], strict=False):
            leanings[since : onset + 1] = targets[onset]
        targets[starts[held]] *= _ONSET_WEIGHT
        vital[starts[held]] = True
    return Lesson(demo.features, targets, demo.taught, leanings), vital


def retime(lesson: Lesson, vital: NDArray[np.bool_], pace: float, rng: np.random.Generator) -> Lesson:
    """Drop or repeat ticks, so that nothing is learned by the clock."""
    repeats = (pace + rng.random(len(vital))).astype(int)
    ticks = np.repeat(np.arange(len(vital)), np.maximum(repeats, vital))
    return Lesson._make(part[ticks] for part in lesson)
