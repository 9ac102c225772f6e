import numpy as np
import pytest
import torch
from msgspec import structs

from runtime import Policy
from trainer.courses.course import ExportError
from trainer.data.demos import Demo
from trainer.export import graph, verify
from trainer.models.core import Core, Step
from trainer.models.network import MODELS, Network
from trainer.settings import Settings

DEMOS = [Demo(np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32), np.zeros(200), np.ones(200, bool))]


class Chaos(Core):
    """A logistic map, which amplifies rounding, and a clock that no output shows."""

    pace = 1.0

    def initial_state(self):
        return {"x": torch.full((32,), 0.3), "clock": torch.zeros(1)}

    def step(self, drive, state, masks):
        x = (3.9 + 0.05 * drive.tanh()) * state["x"] * (1 - state["x"])
        return Step(x * masks["hidden_mask"], {"x": x, "clock": state["clock"] + self.pace})


@pytest.fixture
def exported(policy, monkeypatch):
    monkeypatch.setitem(MODELS, "chaos", Chaos)
    torch.manual_seed(0)
    network = Network(Settings(model="chaos", members=2), 6, (1, 4), 4)
    network.fit_scales(torch.from_numpy(DEMOS[0].features))
    tick = graph.Tick(network, policy.spec.actions, 4, "turn")
    spec = structs.replace(policy.spec, samples=4, states=tick.states(), noise=tuple(tick.noise))
    return Policy(graph.serialise(graph.trace(tick), spec)), tick


def test_a_right_graph_passes_although_its_network_amplifies_rounding(exported):
    assert verify.matches_pytorch(*exported, DEMOS) < 1e-4


def test_a_wrong_state_is_noticed_although_no_output_shows_it(exported):
    exported[1].network.core.pace = 1.01
    with pytest.raises(ExportError, match="differs from PyTorch"):
        verify.matches_pytorch(*exported, DEMOS)
