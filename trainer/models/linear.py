"""A linear layer with separate weights for each member."""

import torch
from torch import Tensor, nn


class Linear(nn.Module):
    """(members, inputs, batch) to (members, outputs, batch)."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, outputs, inputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.weight, x)
