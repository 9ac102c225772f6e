"""Behaviour cloning in any Gymnasium world, from its expert or from a person's recordings."""

import random
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from torch import Tensor

from runtime import Policy
from runtime.policy.spec import Action, Doubt
from sims.worlds.rollout import run_episodes
from sims.worlds.world import Episode, World
from trainer.courses import closed_loop, losses
from trainer.courses.course import LESSONS_PER_ROUND, PASS_MARK, ExportError, PolicyCourse, Score
from trainer.data import pacing
from trainer.data.batches import Batch, Lesson, Pool
from trainer.data.demos import EXPORT_MAZES, TRAINING_MAZES, Demo, validation_seeds
from trainer.models.network import Network, Output
from trainer.settings import Settings

DEMONSTRATIONS = 1000
_MOST_SLIPS = 0.2  # of an episode's ticks
_MOST_HELD_OUT = 48
_EXAMS, _EXAMS_MIDWAY = 20, 10
_EXPORT_EPISODES = 100
_THRESHOLD_EPISODES = 150
_CEILINGS = {"turn": 1.0, "thesis": 0.25}


class Interface(Struct, frozen=True):
    """All that a checkpoint keeps of a world. It holds no code."""

    features: tuple[str, ...]
    actions: tuple[Action, ...]
    flags: int
    cues: int


def demonstrate(world: World, count: int, seed: int) -> list[Demo]:
    """The expert labels every tick, but now and then another action is taken, so that it also shows how to recover."""
    rng, demos = random.Random(seed), []
    slips = [index for index, action in enumerate(world.describe()[1]) if not action.ends_run]
    with world.make() as env:
        for index in range(count):
            episode, rate = Episode(world, env, TRAINING_MAZES + (seed << 20) + index), _MOST_SLIPS * rng.random() ** 2
            seen, labels = [], []
            while episode.running:
                seen.append(episode.features)
                labels.append(episode.expert())
                episode.step(rng.choice(slips) if rng.random() < rate else labels[-1])
            demos.append(Demo(np.array(seen), np.array(labels), np.ones(len(labels), bool)))
    return demos


class WorldCourse(PolicyCourse):
    def __init__(
        self, interface: Interface, demos: list[Demo], recorded: int, world: World, exams: Sequence[World] = ()
    ) -> None:
        """`exams` are longer versions of the world, to choose members by."""
        self.interface, self.examples, self.world, self.exams = interface, demos, world, exams
        self.features, self.actions, self.flags = interface.features, interface.actions, (0, interface.flags)
        self.outputs, self.recorded, self.simulated = len(self.actions), recorded, len(demos) - recorded
        spared = min(_MOST_HELD_OUT, len(demos) // 5)
        self._held_out, self._training = demos[:spared] or demos, demos[spared:]

    @classmethod
    def gather(
        cls, world: World, simulated: int, seed: int, recorded: Sequence[Demo] = (), exams: Sequence[World] = ()
    ) -> WorldCourse:
        interface = Interface(*world.describe(), world.flags, world.cues)
        return cls(interface, [*demonstrate(world, simulated, seed), *recorded], len(recorded), world, exams)

    def stored(self) -> dict[str, Any]:
        return {
            "world": msgspec.json.decode(msgspec.json.encode(self.interface)),
            "recorded": self.recorded,
            "lengths": [len(demo.actions) for demo in self.examples],
            "demos": [torch.from_numpy(np.concatenate(part)) for part in zip(*self.examples, strict=True)],
        }

    @classmethod
    def restored(cls, content: dict[str, Any], world: World, exams: Sequence[World]) -> WorldCourse:
        parts = (np.split(part.numpy(), np.cumsum(content["lengths"])[:-1]) for part in content["demos"])
        interface = msgspec.convert(content["world"], Interface)
        return cls(interface, list(map(Demo, *parts, strict=True)), content["recorded"], world, exams)

    def lessons(self, settings: Settings, rng: np.random.Generator) -> list[Lesson]:
        plain = self._plain(self._training, settings)
        chosen = (plain[index] for index in rng.integers(len(plain), size=LESSONS_PER_ROUND))
        return [pacing.retime(lesson, vital, rng.uniform(*settings.pace), rng) for lesson, vital in chosen]

    def _plain(self, demos: list[Demo], settings: Settings) -> list[tuple[Lesson, NDArray[np.bool_]]]:
        usual = int(np.bincount(np.concatenate([demo.actions for demo in self._training])).argmax())
        return [
            pacing.label(demo, self.outputs, self.interface.flags, usual, settings.manoeuvre_ticks) for demo in demos
        ]

    def loss(self, output: Output, batch: Batch, settings: Settings, done: float) -> Tensor:
        loss = losses.cross_entropy(output.logits, batch.targets)
        if output.foresight is not None:
            loss = loss + losses.cross_entropy(output.foresight, batch.leanings)
        if not self.interface.cues:
            return loss
        changes = losses.changes(batch.features[:, : self.interface.flags])
        idle = (changes[:, : self.interface.cues] <= 0).all(1, True)
        # A read head may move when any flag changes. Were it told to rest from the start, it would never learn when.
        calm = (changes == 0).all(1, True) & (done > 0.5)
        rows = ((calm, settings.read_heads), (idle, settings.write_heads))
        resting = torch.cat([mask.expand(-1, heads * settings.slots, -1, -1) for mask, heads in rows], 1)
        return loss + losses.untidiness(output, idle, resting, settings)

    @torch.no_grad()
    def validate(self, network: Network, final: bool) -> list[Score]:
        members, random = network.settings.members, np.random.RandomState(0)
        lessons = [lesson for lesson, _ in self._plain(self._held_out, network.settings)]
        batch = Pool(lessons, network.low.device).whole(members)
        loss = losses.cross_entropy(network.unroll(batch.features, random).logits, batch.targets).tolist()
        success = closed_loop.success(network, self.world, validation_seeds(_EXAMS if final else _EXAMS_MIDWAY), random)
        scores = [Score(value, None, share) for value, share in zip(loss, success, strict=True)]
        if final and self.exams and any(score.passed for score in scores):
            enlarged = network.select(list(range(members)))
            longer = [
                closed_loop.success(enlarged, exam, validation_seeds(_EXAMS_MIDWAY), random) for exam in self.exams
            ]
            for score, *shares in zip(scores, *longer, strict=True):
                score.lasts = min(shares) >= PASS_MARK
        return scores

    def choose_threshold(self, policy: Policy) -> tuple[Doubt, dict[str, Any]]:
        """From the policy's own runs: the demonstrations hold slips, after which any policy is rightly in doubt."""
        runs = run_episodes(policy.model, self.world, validation_seeds(_THRESHOLD_EPISODES), ignore_doubt=True)
        highest = max((run.peak_variance for run in runs if run.success), default=0.0)
        score = policy.spec.doubt.score
        method = f"halfway from {highest:.3f}, the highest in {len(runs)} held-out runs, to the most that it can be"
        return Doubt(score, (highest + _CEILINGS[score]) / 2, method), {}

    def examine(self, policy: Policy) -> dict[str, Any]:
        seeds = range(EXPORT_MAZES, EXPORT_MAZES + _EXPORT_EPISODES)
        success = sum(run.success for run in run_episodes(policy.model, self.world, seeds)) / len(seeds)
        if success < PASS_MARK:
            raise ExportError(f"it solves only {success:.0%} of {len(seeds)} episodes; train with more --updates")
        return {"success": success, "episodes": len(seeds)}
