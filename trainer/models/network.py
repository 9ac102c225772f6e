"""A whole policy: features are encoded, run through a core with memory, and decoded to actions."""

from typing import NamedTuple

import numpy as np
import torch
from msgspec import structs
from torch import Tensor, nn

from firmware_bridge.errors import InputError
from runtime.policy.session import draw
from runtime.policy.spec import Noise
from trainer.models.controllers import CONTROLLERS
from trainer.models.core import Core, State, Stepper
from trainer.models.linear import Linear
from trainer.models.ntm import NTM
from trainer.settings import Settings

MODELS: dict[str, type[Core]] = {"ntm": NTM, **CONTROLLERS}
_NUDGE_GAIN = 10.0  # A head goes from staying to stepping over some ten logits, and should learn that soon.


class Output(NamedTuple):
    logits: Tensor  # (members, actions, ticks, batch)
    state: State
    opening: Tensor | None  # (members, write heads, ticks, batch)
    weightings: Tensor | None  # (members, heads × slots, ticks, batch)
    foresight: Tensor | None  # like the logits, for the next manoeuvre. It serves only in training.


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
        self.embed.weight.data[..., self._flags] *= settings.flag_gain
        self.encode = Linear(members, hidden, MODELS[settings.model].drive_size(settings))
        self.core = MODELS[settings.model](settings)
        self.nudge: nn.Parameter | None = None
        if self.core.nudges:
            if not (count := flags[1] - flags[0]):
                raise InputError("nudges come from flags, and this task has none; give its World some, or drop nudges")
            self.nudge = nn.Parameter(torch.full((members, self.core.nudges, 2 * count), 0.01))
            self.nudge.data[:, settings.read_heads :, :count] += settings.start.write_nudge / _NUDGE_GAIN
        self.decode = Linear(members, hidden, actions)
        self.foresee = Linear(members, hidden, actions) if settings.manoeuvre_ticks else None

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
        jitter = Noise("jitter", (s.members, self.shape[0], 1, batch), "additive", s.observation_noise, True)
        return [*masks, jitter] if s.observation_noise else masks

    def draw_noise(self, ticks: int, batch: int, random: np.random.RandomState) -> State:
        specs = [
            structs.replace(n, shape=(*n.shape[:2], ticks, batch)) if n.every_tick else n for n in self.noise(batch)
        ]
        return {spec.name: torch.from_numpy(draw(spec, random)).to(self.low.device) for spec in specs}

    def initial_state(self, batch: int) -> State:
        flags = self._flags.stop - self._flags.start
        state = ({"flags": torch.zeros(flags, 1)} if flags else {}) | self.core.initial_state()
        members, device = self.settings.members, self.low.device
        return {name: x.to(device)[None, ..., None].expand(members, *x.shape, batch) for name, x in state.items()}

    def forward(self, features: Tensor, state: State, noise: State, step: Stepper | None = None) -> Output:
        """`features` is (members, features, ticks, batch). Only the core's step, or this compiled one, is looped."""
        ticks, carried = features.shape[2], {}
        # asinh spends the resolution on short distances, where the decisions are.
        values = (features.clamp(self.low, self.high).asinh() - self.centre) * self.scale
        inputs = values + noise["jitter"] if "jitter" in noise else values
        if "flags" in state:
            # A feed-forward controller needs the flags' changes to tell a new sign from one still in view.
            # It must not get those of distance or heading, which would leak its own previous action.
            flags = values[:, self._flags]
            before = state["flags"] if ticks == 1 else torch.cat([state["flags"], flags[:, :, :-1]], 2)
            inputs, carried = torch.cat([inputs, flags - before], 1), {"flags": flags[:, :, -1:]}
        embedded = torch.relu(self.embed(inputs.flatten(2))).unflatten(2, (ticks, -1))
        embedded = embedded * noise["input_mask"].unsqueeze(2)
        masks, steps = {name: noise[name] for name in self.core.masks}, []
        drives = self.encode(embedded.flatten(2))
        if self.nudge is not None:
            # A weight that could go negative would hold its head so still that no gradient would ever free it.
            edges = torch.relu(torch.cat([flags - before, before - flags], 1)).flatten(2)
            drives = torch.cat([drives, _NUDGE_GAIN * self.nudge.abs() @ edges], 1)
        for drive in drives.unflatten(2, (ticks, -1)).unbind(2):
            steps.append((step or self.core.step)(drive, state, masks))
            state = steps[-1].state
        hidden = torch.cat([each.hidden for each in steps], 2)
        logits = self.decode(hidden).unflatten(2, (ticks, -1))
        foresight = self.foresee(hidden).unflatten(2, (ticks, -1)) if self.foresee else None
        if not (openings := [each.opening for each in steps if each.opening is not None]):
            return Output(logits, carried | state, None, None, foresight)
        weightings = torch.stack([each.state["weightings"] for each in steps], 3).flatten(1, 2)
        return Output(logits, carried | state, torch.stack(openings, 2), weightings, foresight)

    def compiled_step(self) -> Stepper:
        """For `forward` and `unroll`. On a processor it needs a C++ compiler."""
        step = torch.compile(self.core.step, fullgraph=True, dynamic=False)
        # A tick's drive is a view, whose strides would call for a new compilation at every sequence length.
        return lambda drive, state, masks: step(drive.contiguous(), state, masks)

    def unroll(self, features: Tensor, random: np.random.RandomState, step: Stepper | None = None) -> Output:
        """Whole episodes, from the initial state and with fresh noise."""
        ticks, batch = features.shape[2:]
        return self.forward(features, self.initial_state(batch), self.draw_noise(ticks, batch, random), step)

    def select(self, members: list[int]) -> Network:
        """Some of the members, with as large a memory as they are to run with."""
        slots = max(self.settings.slots, self.settings.run_slots)
        chosen = Network(structs.replace(self.settings, members=len(members), slots=slots), *self.shape)
        weights = {name: parameter[members] for name, parameter in self.named_parameters()}
        chosen.load_state_dict(self.state_dict() | weights)
        return chosen.to(self.low.device)
