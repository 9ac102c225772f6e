"""One tick of all N samples, as an ONNX graph."""

import logging
import warnings

import msgspec
import onnx
import torch
from torch import Tensor, nn

from runtime.policy.session import OUTPUTS
from runtime.policy.spec import METADATA_KEY, Action, PolicySpec, State
from trainer.models.network import Network

OPSET, IR_VERSION = 18, 8


class Tick(nn.Module):
    """The samples are dealt out over the members in turn."""

    def __init__(self, network: Network, actions: tuple[Action, ...], samples: int, score: str) -> None:
        super().__init__()
        self.network, self.samples, self.score = network, samples, score
        batch = -(-samples // network.settings.members)
        self.start, self.noise = network.initial_state(batch), network.noise(batch)
        self.input_names = ["features", *self.start, *(noise.name for noise in self.noise)]
        turns = torch.tensor([action.turn_rad_s for action in actions])
        self.turns = turns / turns.abs().max().clamp(min=1e-9)

    def forward(self, features: Tensor, *carried: Tensor) -> tuple[Tensor, ...]:
        named = dict(zip(self.input_names[1:], carried, strict=True))
        members, *_, batch = carried[-1].shape
        logits, state, *_ = self.network(features.view(1, -1, 1, 1).expand(members, -1, 1, batch), named, named)
        samples = logits.permute(3, 0, 2, 1).flatten(0, 2)[: self.samples].softmax(1)
        mean = samples.mean(0)
        spread = (samples - mean).square().mean(0)
        # "Forward or left?" is only a matter of timing, and gives at most 0.25. "Left or right?" gives 1.
        turn_variance = (mean * self.turns.square()).sum() - (mean * self.turns).sum().square()
        variance = turn_variance if self.score == "turn" else spread.amax(0)
        return mean, variance, spread, samples, *(state[name] for name in self.start)

    def states(self) -> tuple[State, ...]:
        described = []
        for name, value in self.start.items():
            one = value[:1, ..., :1]
            start = tuple(one.flatten().tolist())
            described.append(State(name, tuple(value.shape), start, tuple(one.shape), is_memory=name != "flags"))
        return tuple(described)


def trace(tick: Tick) -> onnx.ModelProto:
    example = (torch.zeros(tick.network.shape[0]), *(x.clone() for x in tick.start.values()))
    example += tuple(torch.ones(noise.shape) for noise in tick.noise)
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            tick.eval(),
            example,
            input_names=tick.input_names,
            output_names=[*OUTPUTS, *(f"next_{name}" for name in tick.start)],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter leaves stack traces, with this computer's paths, on every node.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    model.ir_version = IR_VERSION
    return model


def serialise(model: onnx.ModelProto, spec: PolicySpec) -> bytes:
    onnx.helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(spec).decode()})
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())
