"""What training and export ask of a task."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from msgspec import Struct
from torch import Tensor

from runtime import Policy
from runtime.policy.spec import Action, Doubt, Signs
from trainer.data.batches import Batch, Lesson
from trainer.data.demos import Demo
from trainer.models.network import Network, Output
from trainer.settings import Settings

LESSONS_PER_ROUND = 2000
PASS_MARK = 0.9


class Score(Struct):
    """How one member does on what it was not trained on."""

    loss: float
    agreement: float | None  # the share of held-out sequences in which it chooses as the demonstrator did
    success: float | None  # in closed loop, where there is a simulator
    lasts: bool | None = None  # whether it also passes an exam far longer than anything in training

    @property
    def passed(self) -> bool:
        return all(share is None or share >= PASS_MARK for share in (self.agreement, self.success))


class Course(ABC):
    features: tuple[str, ...]
    flags: tuple[int, int]  # the range of features that are 0 or 1, whose changes the network also gets
    outputs: int

    @abstractmethod
    def lessons(self, settings: Settings, rng: np.random.Generator) -> list[Lesson]:
        """The sequences for one round."""

    @abstractmethod
    def loss(self, output: Output, batch: Batch, settings: Settings, done: float) -> Tensor:
        """(members,). `done` is the share of the updates that are behind."""

    @abstractmethod
    def validate(self, network: Network, final: bool) -> list[Score]: ...

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Its part of a checkpoint: tensors and plain values."""


class PolicyCourse(Course):
    """A course whose network chooses actions, and so can be exported."""

    actions: tuple[Action, ...]
    observer: Signs | None = None
    examples: list[Demo]  # held-out ones first
    recorded: int
    simulated: int

    @abstractmethod
    def choose_threshold(self, policy: Policy) -> tuple[Doubt, dict[str, Any]]:
        """The threshold, and what was found in choosing it."""

    @abstractmethod
    def examine(self, policy: Policy) -> dict[str, Any]:
        """What the finished file scores. Raises `ExportError` if that is too little."""


class ExportError(Exception):
    """The policy failed a check."""
