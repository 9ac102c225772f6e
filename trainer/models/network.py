"""A whole policy: features are encoded, run through a core with memory, and decoded to actions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from msgspec import structs
from torch import Tensor, nn

from runtime.policy.session import draw
from runtime.policy.spec import Noise
from trainer.models.core import Core, State
from trainer.models.linear import Linear
from trainer.models.ntm import NTM
from trainer.settings import Settings

MODELS: dict[str, Callable[[Settings], Core]] = {"ntm": NTM}


class Output(NamedTuple):
    logits: Tensor  # (members, actions, ticks, batch)
    state: State
    opening: Tensor  # (members, write heads, ticks, batch)
    weightings: Tensor  # (members, heads × slots, ticks, batch)


class Network(nn.Module):
    low: Tensor
    high: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, settings: Settings, features: int, flags: tuple[int, int], actions: int) -> None:
        """The features from `flags[0]` up to `flags[1]` are seen flags, and the others are continuous."""
        super().__init__()
        self.settings, self.shape = settings, (features, flags, actions)
        self._flags = slice(*flags)
        for name in ("low", "high", "centre", "scale"):
            self.register_buffer(name, torch.zeros(features, 1, 1))
        members, hidden = settings.members, settings.hidden
        self.embed = Linear(members, features + flags[1] - flags[0], hidden, gain=2.0)
        self.embed.bias.data.normal_()
        self.encode = Linear(members, hidden, hidden)
        self.core = MODELS[settings.model](settings)
        self.decode = Linear(members, hidden, actions)

    def fit_scales(self, features: Tensor) -> None:
        """Standardise the continuous features of (ticks, features), and hold all within the range seen."""
        centre, scale = features.asinh().mean(0), 1 / features.asinh().std(0).clamp(min=0.05)
        centre[self._flags], scale[self._flags] = 0.0, 1.0
        values = (features.amin(0), features.amax(0), centre, scale)
        for buffer, value in zip((self.low, self.high, self.centre, self.scale), values, strict=True):
            buffer.copy_(value[:, None, None])

    def noise(self, batch: int) -> list[Noise]:
        """Dropout on the controller's input, output and read vector lasts an episode; observation noise, a tick."""
        s = self.settings
        sizes = {"input_mask": s.hidden, **self.core.masks}
        masks = [Noise(name, (s.members, size, batch), s.dropout, s.dropout_rate) for name, size in sizes.items()]
        return [*masks, Noise("jitter", (s.members, self.shape[0], 1, batch), "additive", s.observation_noise, True)]

    def draw_noise(self, ticks: int, batch: int, random: np.random.RandomState) -> State:
        specs = [
            structs.replace(n, shape=(*n.shape[:2], ticks, batch)) if n.every_tick else n for n in self.noise(batch)
        ]
        return {spec.name: torch.from_numpy(draw(spec, random)).to(self.low.device) for spec in specs}

    def initial_state(self, batch: int) -> State:
        state = {"flags": torch.zeros(self._flags.stop - self._flags.start, 1), **self.core.initial_state()}
        members, device = self.settings.members, self.low.device
        return {name: x.to(device)[None, ..., None].expand(members, *x.shape, batch) for name, x in state.items()}

    def forward(self, features: Tensor, state: State, noise: State) -> Output:
        """`features` is (members, features, ticks, batch). Only the core runs inside the time loop."""
        ticks = features.shape[2]
        # asinh spends the resolution on short distances, where the decisions are.
        values = (features.clamp(self.low, self.high).asinh() - self.centre) * self.scale
        # A feed-forward controller needs the flags' changes to tell a new sign from one still in view.
        # It must not get those of distance or heading, which would leak its own previous action.
        flags = values[:, self._flags]
        before = state["flags"] if ticks == 1 else torch.cat([state["flags"], flags[:, :, :-1]], 2)
        inputs = torch.cat([values + noise["jitter"], flags - before], 1).flatten(2)
        embedded = torch.relu(self.embed(inputs)).unflatten(2, (ticks, -1)) * noise["input_mask"].unsqueeze(2)
        steps = []
        for drive in self.encode(embedded.flatten(2)).unflatten(2, (ticks, -1)).unbind(2):
            steps.append(self.core.step(drive, state, noise))
            state = steps[-1].state
        logits = self.decode(torch.cat([step.hidden for step in steps], 2)).unflatten(2, (ticks, -1))
        opening = torch.stack([step.opening for step in steps], 2)
        weightings = torch.stack([step.state["weightings"].flatten(1, 2) for step in steps], 2)
        return Output(logits, {"flags": flags[:, :, -1:], **state}, opening, weightings)

    def select(self, members: list[int]) -> "Network":
        """A network of some of the members."""
        chosen = Network(structs.replace(self.settings, members=len(members)), *self.shape)
        weights = {name: parameter[members] for name, parameter in self.named_parameters()}
        chosen.load_state_dict(self.state_dict() | weights)
        return chosen
