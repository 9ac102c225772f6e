"""What a model must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

from trainer.settings import Settings

State = dict[str, Tensor]


class Step(NamedTuple):
    hidden: Tensor  # (members, hidden, batch)
    state: State
    opening: Tensor | None = None  # (members, write heads, batch): the write gates, which are shut below 0


Stepper = Callable[[Tensor, State, State], Step]


class Core(nn.Module, ABC):
    """The part of a network that runs tick by tick. Every parameter has the members as its first axis."""

    gates = 1  # The drive is this many times the hidden size.
    nudges = 0  # It has this many more rows, which come straight from the flags' rises and falls.

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.masks = {"hidden_mask": settings.hidden}  # the dropout masks that `step` applies, with their sizes

    @classmethod
    def drive_size(cls, settings: Settings) -> int:
        return cls.gates * settings.hidden

    @abstractmethod
    def initial_state(self) -> State:
        """One sample's state, without the member and batch axes."""

    @abstractmethod
    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        """One tick. `drive` is the encoded observation: (members, gates × hidden, batch)."""
