"""Controllers: from a tick's drive to a hidden vector. Each also serves alone, as a baseline with no external memory.

The drive already holds the input's share of every gate, worked out for all ticks at once. It is (members, gates ×
hidden, batch). The one dropout mask covers the output and the recurrent connection.
"""

import torch
from torch import Tensor, nn

from trainer.models.core import Core, State, Step
from trainer.settings import Settings


class FeedForward(Core):
    def initial_state(self) -> State:
        return {}

    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        return Step(torch.relu(drive) * masks["hidden_mask"], {})


class _Recurrent(Core):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.hidden = hidden = settings.hidden
        self.recur = nn.Parameter(torch.randn(settings.members, self.gates * hidden, hidden) / hidden**0.5)
        # The first gate keeps the state. Its units start with time scales up to `time_scale` (Tallec and Ollivier
        # 2018), without which a plain LSTM hardly learns across a corridor.
        self.bias = nn.Parameter(torch.zeros(settings.members, self.gates * hidden, 1))
        self.bias.data[:, :hidden].uniform_(1, settings.time_scale).log_()


class LSTM(_Recurrent):
    gates = 4

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.bias.data[:, self.hidden : 2 * self.hidden] = -self.bias.data[:, : self.hidden]

    def initial_state(self) -> State:
        return {"hidden": torch.zeros(self.hidden), "cell": torch.zeros(self.hidden)}

    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        gates, news = torch.baddbmm(drive + self.bias, self.recur, state["hidden"]).split(3 * self.hidden, 1)
        keep, take, show = torch.sigmoid(gates).chunk(3, 1)
        cell = torch.addcmul(keep * state["cell"], take, torch.tanh(news))
        hidden = show * torch.tanh(cell) * masks["hidden_mask"]
        return Step(hidden, {"hidden": hidden, "cell": cell})


class GRU(_Recurrent):
    gates = 3

    def initial_state(self) -> State:
        return {"hidden": torch.zeros(self.hidden)}

    def step(self, drive: Tensor, state: State, masks: State) -> Step:
        old, mask = state["hidden"], masks["hidden_mask"]
        gates, echo = torch.baddbmm(self.bias, self.recur, old * mask).split(2 * self.hidden, 1)
        driven, news = drive.split(2 * self.hidden, 1)
        keep, hear = torch.sigmoid(gates + driven).chunk(2, 1)
        news = torch.tanh(torch.addcmul(news, hear, echo))
        hidden = torch.addcmul(news, keep, old - news)
        return Step(hidden * mask, {"hidden": hidden})


CONTROLLERS: dict[str, type[Core]] = {"feedforward": FeedForward, "lstm": LSTM, "gru": GRU}
