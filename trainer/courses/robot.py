"""The robot's course: demonstrations of signs and turns, varied and counterfeited."""

from functools import partial
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor

from runtime import Policy
from runtime.control.actuator import ACTIONS, LEFT, RIGHT
from runtime.episodes.route import cue_columns
from runtime.policy.spec import Doubt, Signs
from sims.tmaze.env import TMazeEnv
from sims.worlds.world import World
from trainer.courses import closed_loop, losses, robot_exam
from trainer.courses.course import LESSONS_PER_ROUND, PolicyCourse, Score
from trainer.data.batches import Batch, Lesson, Pool
from trainer.data.demos import Dataset, Demo, validation_seeds
from trainer.data.lessons import Teacher
from trainer.models.network import Network, Output
from trainer.settings import Settings

LONG_WAIT_TICKS = 10_000
_MAZES, _MAZES_MIDWAY = 16, 2
_TMAZE = World("tmaze", partial(TMazeEnv, max_steps=250), TMazeEnv.expert)


class RobotCourse(PolicyCourse):
    actions, outputs = ACTIONS, len(ACTIONS)

    def __init__(self, data: Dataset) -> None:
        self.data, self.observer, self.examples = data, data.signs, data.held_out + data.training
        self.features, self.flags = data.signs.features, (1, 1 + len(data.signs.names))
        self.recorded, self.simulated = data.recorded, data.simulated
        self._teacher, self._examiner = Teacher(data.signs, data.training), robot_exam.examiner(data)

    def stored(self) -> dict[str, Any]:
        data = self.data
        return {
            "signs": msgspec.json.decode(msgspec.json.encode(data.signs)),
            "counts": [data.recorded, data.simulated],
            "demos": [[list(map(torch.from_numpy, demo)) for demo in part] for part in (data.training, data.held_out)],
        }

    @classmethod
    def restored(cls, content: dict[str, Any]) -> RobotCourse:
        training, held_out = ([Demo(*(x.numpy() for x in demo)) for demo in part] for part in content["demos"])
        return cls(Dataset(msgspec.convert(content["signs"], Signs), training, held_out, *content["counts"]))

    def lessons(self, settings: Settings, rng: np.random.Generator) -> list[Lesson]:
        return self._teacher.mixture(LESSONS_PER_ROUND, rng)

    def loss(self, output: Output, batch: Batch, settings: Settings, done: float) -> Tensor:
        cues = batch.features[:, list(cue_columns(self.data.signs).values())]
        idle = (losses.changes(cues) <= 0).all(1, keepdim=True)
        untidiness = losses.untidiness(output, idle, idle, settings)
        return _imitation(output.logits, batch) + untidiness

    @torch.no_grad()
    def validate(self, network: Network, final: bool) -> list[Score]:
        members, random = network.settings.members, np.random.RandomState(0)
        batch = Pool(self._examiner.mixture(96, np.random.default_rng(0)), network.low.device).whole(members)
        logits = network.unroll(batch.features, random).logits
        loss, agreement = _imitation(logits, batch), robot_exam.agrees(logits.argmax(1), batch).float().mean(1)
        success = self._drive(network, _MAZES if final else _MAZES_MIDWAY, random) if self.simulated else None
        lasts = _outlast(network, self._examiner, random) if final else None
        untried = [None] * members
        return list(map(Score, loss.tolist(), agreement.tolist(), success or untried, lasts or untried, strict=True))

    def _drive(self, network: Network, mazes: int, random: np.random.RandomState) -> list[float]:
        columns = [TMazeEnv().features.index(name) for name in self.features]
        return closed_loop.success(network, _TMAZE, validation_seeds(mazes), random, columns)

    def choose_threshold(self, policy: Policy) -> tuple[Doubt, dict[str, Any]]:
        return robot_exam.choose_threshold(policy, self._examiner, len(self.data.held_out))

    def examine(self, policy: Policy) -> dict[str, Any]:
        found = {"held_out": len(self.data.held_out), "agreement": robot_exam.agreement(policy, self._examiner)}
        return found | (robot_exam.drive_mazes(policy) if self.simulated else {"success": None})


def _imitation(logits: Tensor, batch: Batch) -> Tensor:
    """(members,): the demonstrated action, and long before a turn, which way it will go.

    The second term leaves the chance of turning at all alone. It rewards a memory from the tick after it is written,
    and not only at a junction a hundred ticks on.
    """
    return losses.cross_entropy(logits, batch.targets) + losses.cross_entropy(logits[:, [LEFT, RIGHT]], batch.leanings)


def _outlast(network: Network, teacher: Teacher, random: np.random.RandomState) -> list[bool]:
    """Whether each member's choices stay the same when a tick shortly before the first one lasts 10,000 ticks."""
    members, device = network.settings.members, network.low.device
    lessons = [lesson for lesson in teacher.plain() if lesson.decisive.any()][:6]
    if not lessons:
        return [True] * members
    cuts = [max(1, int(lesson.decisive.argmax()) - 25) for lesson in lessons]
    # The starts are padded at the front with their first tick, so that all reach the cut together.
    starts = [
        np.pad(x.features[:cut], ((max(cuts) - cut, 0), (0, 0)), "edge") for x, cut in zip(lessons, cuts, strict=True)
    ]
    start = torch.from_numpy(np.array(starts)).to(device).permute(2, 1, 0).expand(members, -1, -1, -1)
    rests = [Lesson._make(part[cut:] for part in x) for x, cut in zip(lessons, cuts, strict=True)]
    rest = Pool(rests, device).whole(members)
    noise = network.draw_noise(1, len(lessons), random)
    state = network(start, network.initial_state(len(lessons)), noise).state
    later = state
    for _ in range(LONG_WAIT_TICKS // 100):
        before, later = later, network(start[:, :, -1:].expand(-1, -1, 100, -1), later, noise).state
        if all(torch.equal(before[name], later[name]) for name in later):
            break
    fresh, aged = (network(rest.features, each, noise).logits.softmax(1) for each in (state, later))
    return list((((fresh - aged).abs().amax(1) * rest.decisive).amax((1, 2)) < 0.1).tolist())
