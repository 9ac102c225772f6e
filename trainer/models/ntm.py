"""A Neural Turing Machine. With a feed-forward controller, all that it remembers is in its memory and its heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.models import addressing
from trainer.models.controllers import CONTROLLERS
from trainer.models.core import Core, State, Step
from trainer.models.linear import Linear
from trainer.settings import Settings

_ONE = torch.tensor(1.0)  # A float would be converted on every tick.


class NTM(Core):
    sources: Tensor
    onward: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        s = self.settings = settings
        self.heads = s.read_heads + s.write_heads
        self.controller = CONTROLLERS[s.controller](s)
        self.gates, self.masks = self.controller.gates, {"read_mask": s.read_heads * s.width, **self.controller.masks}
        self.register_buffer("sources", addressing.shift_sources(s.slots, s.shift_range), persistent=False)
        self.nudges = self.heads * s.nudges
        self.register_buffer("onward", torch.arange(-s.shift_range, s.shift_range + 1)[:, None].eq(1) * 1.0, False)
        self.recall = nn.Parameter(torch.randn(s.members, self.gates * s.hidden, s.read_heads * s.width) / s.width**0.5)
        # Each write starts half open, and erases nothing.
        ways = [0] * s.shift_range + [1] + [2] * s.shift_range
        likings = [s.start.read_shifts] * s.read_heads + [s.start.write_shifts] * s.write_heads
        biases = [
            [0.0] * s.width * self.heads,  # keys
            [liking[way] for liking in likings for way in ways],  # shifts
            [0.0] * self.heads + [s.start.sharpening] * self.heads,  # key strengths, sharpening powers
            [s.start.look_up] * self.heads,  # interpolation gates
            *[[-3.0] * s.width] * s.write_heads,  # erase vectors
            *[[0.0] * s.width] * s.write_heads,  # add vectors
            *[[0.5]] * s.write_heads,  # write gates
        ]
        self._sizes = [len(bias) for bias in biases]
        self.interface = Linear(s.members, s.hidden, sum(self._sizes), gain=0.3)
        self.interface.bias.data += torch.tensor([value for bias in biases for value in bias])[:, None]

    @classmethod
    def drive_size(cls, settings: Settings) -> int:
        return CONTROLLERS[settings.controller].drive_size(settings)

    def initial_state(self) -> State:
        s = self.settings
        heads = torch.eye(s.slots)[[0] * s.read_heads + [s.start.write_slot] * s.write_heads]
        own = {"memory": torch.full((s.slots, s.width), 1e-6), "weightings": heads}
        return own | self.controller.initial_state()

    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        s, heads = self.settings, self.heads
        if self.nudges:
            drive, nudges = drive.split([self.gates * s.hidden, heads], 1)
        memory, weightings = state["memory"], state["weightings"]
        read = (weightings[:, : s.read_heads].unsqueeze(3) * memory.unsqueeze(1)).sum(2).flatten(1, 2)
        drive = torch.baddbmm(drive, self.recall, read * masks["read_mask"])
        hidden, carried, _ = self.controller.step(drive, state, masks)

        # At these sizes a view costs as much as arithmetic, so each part is cut straight to the shape that it needs.
        keys, shifts, positives, gate, *writes = self.interface(hidden).split_with_sizes(self._sizes, 1)
        shifts = shifts.unflatten(1, (heads, -1))
        if self.nudges:
            shifts = torch.addcmul(shifts, nudges.unsqueeze(2), self.onward)
        strength, power = functional.softplus(positives).unsqueeze(2).chunk(2, 1)

        content = addressing.by_content(memory, keys.unflatten(1, (heads, -1)), strength)
        gated = addressing.interpolate(weightings, content, gate.sigmoid().unsqueeze(2))
        shifted = addressing.shift(gated, shifts.softmax(2), self.sources)
        weightings = addressing.sharpen(shifted, power + _ONE)

        for head in range(s.write_heads):
            erase, add, opening = writes[head :: s.write_heads]
            # The write gate can shut exactly. A sigmoid would leak a little on every tick, and wear the memory out.
            weight = (weightings.select(1, s.read_heads + head) * functional.hardtanh(opening, 0, 1)).unsqueeze(2)
            memory = memory + weight * (add.tanh().unsqueeze(1) - memory * erase.sigmoid().unsqueeze(1))
        if s.write_heads > 1:  # One head's is whole already.
            opening = torch.cat(writes[-s.write_heads :], 1)
        return Step(hidden, {"memory": memory, "weightings": weightings, **carried}, opening)
