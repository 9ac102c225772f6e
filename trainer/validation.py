"""Judging each member on what it was not trained on."""

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor

from runtime.control.actuator import LEFT, RIGHT
from runtime.policy.spec import Signs
from sims.tmaze.env import TMazeEnv
from trainer.data.batches import Batch, Pool
from trainer.data.demos import VALIDATION_MAZES, Dataset
from trainer.data.lessons import Lesson, Teacher
from trainer.models.network import Network

LONG_WAIT_TICKS = 10_000
_MAZES, _MAZES_MIDWAY = 16, 2
_GRACE_TICKS = 12  # how much later than the demonstrator a policy may act
_PASS_MARK = 0.9


class Score(Struct):
    loss: float
    agreement: float  # the share of held-out sequences in which it chooses as the demonstrator did
    success: float | None  # in closed loop, where there is a simulator
    lasts: bool | None = None  # whether it still agrees after a very long corridor

    @property
    def passed(self) -> bool:
        return self.agreement >= _PASS_MARK and (self.success is None or self.success >= _PASS_MARK)


def imitation_loss(logits: Tensor, batch: Batch) -> Tensor:
    """(members,): the demonstrated action, and long before a turn, which way it will go.

    The second term leaves the chance of turning at all alone. It rewards a memory from the tick after it is written,
    and not only at a junction a hundred ticks on.
    """
    return _cross_entropy(logits, batch.targets) + _cross_entropy(logits[:, [LEFT, RIGHT]], batch.leanings)


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """(members,): the mean over the ticks that have a target."""
    return -(targets * logits.log_softmax(1)).sum((1, 2, 3)) / targets.sum((1, 2, 3)).clamp(min=1)


def agrees(chosen: Tensor, batch: Batch) -> Tensor:
    """(members, batch): right on every decisive tick, and on most others. People's timing is not exact."""
    taught = batch.targets.sum(1) > 0
    wrong = taught & (batch.targets.gather(1, chosen.unsqueeze(1)).squeeze(1) == 0)
    return ~(wrong & batch.decisive).any(1) & (wrong.sum(1) <= 0.5 * taught.sum(1))


def examiner(data: Dataset) -> Teacher:
    """Makes sequences from the held-out demonstrations, or from the training ones if none could be spared."""
    whole = [demo for demo in data.training if not demo.is_takeover]
    return Teacher(data.signs, data.held_out or whole or data.training, like=data.training, overrun=_GRACE_TICKS)


@torch.no_grad()
def validate(network: Network, data: Dataset, final: bool) -> list[Score]:
    members, device = network.settings.members, network.low.device
    teacher, random = examiner(data), np.random.RandomState(0)
    batch = Pool(teacher.mixture(96, np.random.default_rng(0)), device).whole(members)
    ticks, size = batch.decisive.shape[1:]
    logits = network(batch.features, network.initial_state(size), network.draw_noise(ticks, size, random)).logits
    losses, agreement = imitation_loss(logits, batch), agrees(logits.argmax(1), batch).float().mean(1)
    success = (
        _drive(network, data.signs, _MAZES if final else _MAZES_MIDWAY, random) if data.simulated else [None] * members
    )
    lasts = _outlast(network, teacher, random) if final else [None] * members
    return list(map(Score, losses.tolist(), agreement.tolist(), success, lasts))


def _drive(network: Network, signs: Signs, mazes: int, random: np.random.RandomState) -> list[float]:
    """Each member's success on the same mazes, all driven at once."""
    members = network.settings.members
    envs = [TMazeEnv(max_steps=250) for _ in range(members * mazes)]
    columns = [envs[0].features.index(name) for name in signs.features]
    seen = np.array([env.reset(seed=VALIDATION_MAZES + index % mazes)[0] for index, env in enumerate(envs)])
    state, noise = network.initial_state(mazes), network.draw_noise(1, mazes, random)
    rewards, running = np.zeros(len(envs)), set(range(len(envs)))
    while running:
        features = torch.from_numpy(seen[:, columns]).to(network.low.device).view(members, mazes, 1, -1)
        logits, state, *_ = network(features.permute(0, 3, 2, 1), state, noise)
        actions = logits.argmax(1).flatten().tolist()
        for index in sorted(running):
            seen[index], rewards[index], done, timed_out, _ = envs[index].step(actions[index])
            if done or timed_out:
                running.remove(index)
    return list(rewards.reshape(members, -1).mean(1).tolist())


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
