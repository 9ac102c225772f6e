"""What a model must provide."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

State = dict[str, Tensor]


class Step(NamedTuple):
    hidden: Tensor  # (members, hidden, batch)
    state: State
    opening: Tensor  # (members, write heads, batch): the write gates before clamping; nothing is written below 0


class Core(nn.Module, ABC):
    """The part of a network that runs tick by tick. Every parameter has the members as its first axis."""

    masks: dict[str, int]  # the dropout masks that `step` applies, with their sizes

    @abstractmethod
    def initial_state(self) -> State:
        """One sample's state, without the member and batch axes."""

    @abstractmethod
    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        """One tick. `drive` is the encoded observation: (members, hidden, batch)."""
