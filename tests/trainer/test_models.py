import numpy as np
import onnxruntime
import pytest
import torch

from runtime.control.actuator import ACTIONS
from trainer.export import graph
from trainer.models import addressing
from trainer.models.core import Core, Step
from trainer.models.network import MODELS, Network
from trainer.settings import Settings


def network(**settings):
    torch.manual_seed(0)
    made = Network(Settings(**{"members": 2} | settings), 5, (1, 3), 4)
    made.fit_scales(torch.randn(100, 5))
    return made


def inputs(net, ticks, batch):
    return (
        torch.randn(2, 5, ticks, batch),
        net.initial_state(batch),
        net.draw_noise(ticks, batch, np.random.RandomState(0)),
    )


def test_content_addressing_finds_the_slot_that_points_the_same_way():
    memory = torch.tensor([[1.0, 0], [0, 9], [-1, 0]]).view(1, 3, 2, 1)
    found = addressing.by_content(memory, torch.tensor([0.0, 0.1]).view(1, 1, 2, 1), torch.full((1, 1, 1, 1), 2.0))
    assert found.flatten().tolist() == pytest.approx(torch.tensor([0.0, 2, 0]).softmax(0).tolist(), abs=1e-3)


@pytest.mark.parametrize(("step", "start", "end"), [(1, 4, 0), (-1, 0, 4), (2, 1, 3), (0, 2, 2)])
def test_shifts_wrap(step, start, end):
    weightings, shifts = torch.eye(5)[start].view(1, 1, 5, 1), torch.eye(5)[step + 2].view(1, 1, 5, 1)
    assert (
        addressing.shift(weightings, shifts, addressing.shift_sources(5, 2)).flatten().tolist()
        == torch.eye(5)[end].tolist()
    )


def test_interpolation_and_sharpening_follow_the_paper():
    old, new = torch.tensor([[0.8, 0.2], [0.0, 1.0]]).view(2, 1, 1, 2, 1)
    assert addressing.interpolate(old, new, torch.tensor(0.25)).flatten().tolist() == pytest.approx([0.6, 0.4])
    assert addressing.sharpen(old, torch.tensor(2.0)).flatten().tolist() == pytest.approx([16 / 17, 1 / 17], abs=1e-4)


@pytest.mark.parametrize("dropout", ["bernoulli", "gaussian"])
def test_masks_have_mean_one_and_the_same_variance(dropout):
    mask = network(dropout=dropout, dropout_rate=0.2).draw_noise(1, 2000, np.random.RandomState(0))["hidden_mask"]
    assert (mask.mean(), mask.var()) == pytest.approx((1, 0.25), abs=0.01)
    assert (mask == 0).any() == (dropout == "bernoulli")


KINDS = [
    {},
    {"read_heads": 2, "write_heads": 3, "shift_range": 2, "nudges": True},
    {"shift_range": 0},
    *({key: kind} for key in ("controller", "model") for kind in ("lstm", "gru")),
    {"model": "feedforward"},
]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@torch.no_grad()
def test_one_sample_stepped_equals_a_batch_of_32_unrolled_and_weightings_sum_to_one(kind):
    net = network(**kind)
    features, state, noise = inputs(net, 12, 32)
    unrolled = net(features, state, noise)
    if "model" not in kind:
        assert torch.allclose(unrolled.state["weightings"].sum(2), torch.tensor(1.0))
    state = net.initial_state(1)
    for tick in range(12):
        one = {name: value[..., 7:8] for name, value in noise.items()}
        one["jitter"] = one["jitter"][:, :, tick : tick + 1]
        logits, state, *_ = net(features[:, :, tick : tick + 1, 7:8], state, one)
        assert torch.allclose(logits[:, :, 0, 0], unrolled.logits[:, :, tick, 7], atol=1e-4)


@pytest.mark.parametrize("name", ["lstm", "gru"])
@torch.no_grad()
def test_the_recurrent_controllers_are_pytorchs(name):
    core, peer = network(model=name).core, {"lstm": torch.nn.LSTMCell, "gru": torch.nn.GRUCell}[name](128, 32)
    # PyTorch's order is input, forget, cell, output; and reset, update, new.
    order = torch.arange(core.gates * 32).view(-1, 32)[{"lstm": [1, 0, 3, 2], "gru": [1, 0, 2]}[name]].flatten()
    peer.weight_ih.copy_(torch.eye(128)[order])
    peer.weight_hh.copy_(core.recur[0, order])
    peer.bias_hh.copy_(core.bias[0, order, 0])
    peer.bias_ih.zero_()
    drive, hidden, cell = torch.randn(2, 128, 3), torch.randn(2, 32, 3), torch.randn(2, 32, 3)
    ours = core.step(drive[:, : len(order)], {"hidden": hidden, "cell": cell}, {"hidden_mask": 1}).hidden
    theirs = peer(drive[0].T, (hidden[0].T, cell[0].T))[0] if name == "lstm" else peer(drive[0].T, hidden[0].T)
    assert torch.allclose(ours[0].T, theirs, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_members_are_independent(kind):
    net = network(**kind)
    net(*inputs(net, 5, 3)).logits[0].sum().backward()
    assert all(p.grad[0].any() and not p.grad[1].any() for p in net.parameters())


def test_zero_memory_and_zero_keys_give_no_nan_in_values_or_gradients():
    net = network(width=512)
    net.core.interface.weight.data.zero_()
    features, state, noise = inputs(net, 20, 2)
    logits = net(features, state | {"memory": state["memory"] * 0}, noise).logits
    logits.sum().backward()
    assert logits.isfinite().all() and all(p.grad.isfinite().all() for p in net.parameters())


def test_100_000_ticks_give_no_nan_in_values_or_gradients():
    net = network(slots=4)
    features, state, noise = inputs(net, 1000, 1)
    with torch.inference_mode():
        for _ in range(99):
            state = net(features, state, noise).state
    logits = net(features, {name: value.clone() for name, value in state.items()}, noise).logits
    logits[:, :, -1].sum().backward()
    assert logits.isfinite().all() and all(p.grad.isfinite().all() for p in net.parameters())


def test_the_thesiss_score_exports_as_the_highest_variance_across_samples():
    tick = graph.Tick(network(dropout_rate=0.2), ACTIONS, 6, "thesis")
    session = onnxruntime.InferenceSession(graph.trace(tick).SerializeToString())
    feed = {
        name: value.numpy()
        for name, value in (tick.start | tick.network.draw_noise(1, 3, np.random.RandomState(0))).items()
    }
    variance, samples = session.run(["variance", "sample_probabilities"], feed | {"features": np.ones(5, np.float32)})
    assert variance == pytest.approx(samples.var(0).max(), rel=1e-3) and variance > 0


def test_a_new_model_needs_only_a_state_and_a_step(monkeypatch):
    class Sum(Core):
        def initial_state(self):
            return {"total": torch.zeros(32)}

        def step(self, drive, state, masks):
            total = state["total"] + drive
            return Step(total * masks["hidden_mask"], {"total": total})

    monkeypatch.setitem(MODELS, "sum", Sum)
    net = network(model="sum")
    assert net(*inputs(net, 5, 3)).logits.shape == (2, 4, 5, 3)
