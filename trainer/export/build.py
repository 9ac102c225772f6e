"""Export: trace, choose the threshold, verify."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import structs

from runtime import Policy
from runtime.control.actuator import ACTIONS, RATE_HZ
from runtime.policy.spec import FORMAT, Doubt, Input, PolicySpec
from trainer.checkpoint import Checkpoint
from trainer.export import graph, threshold, verify
from trainer.export.verify import ExportError


def build(
    checkpoint: Checkpoint, samples: int, score: str, say: Callable[[str], None]
) -> tuple[Policy, dict[str, Any]]:
    """A policy that has passed every check, and what the checks found."""
    data, settings = checkpoint.data, checkpoint.network.settings
    if checkpoint.updates < settings.updates:
        raise ExportError(f"training stopped at update {checkpoint.updates}; finish it with robot-train --resume")
    members = checkpoint.best_members()[:samples]
    if not members:
        raise ExportError("no member passed validation; review the demonstrations, or train with more --updates")
    say(f"tracing {samples} samples over {len(members)} members")
    tick = graph.Tick(checkpoint.network.select(members), samples, score)
    model = graph.trace(tick)
    features = data.signs.features
    spec = PolicySpec(
        format=FORMAT,
        task=checkpoint.task,
        model=settings.model,
        samples=samples,
        rate_hz=RATE_HZ,
        inputs=(Input("features", (len(features),), features),),
        states=tick.states(),
        noise=tuple(tick.noise),
        action_kind="velocity",
        actions=ACTIONS,
        observer=data.signs,
        doubt=Doubt(score, 1.0, "not chosen yet"),
        training={"settings": msgspec.to_builtins(settings), "recorded": data.recorded, "simulated": data.simulated},
    )
    say("choosing the threshold")
    choice = threshold.choose(Policy(graph.serialise(model, spec)), data)
    policy = Policy(graph.serialise(model, structs.replace(spec, doubt=choice.doubt)))
    say("verifying")
    return policy, {
        "samples": samples,
        "members": len(members),
        "bytes": len(policy.model),
        "difference_from_pytorch": verify.matches_pytorch(policy, tick, data),
        "held_out": len(data.held_out),
        "agreement": verify.agreement(policy, data),
        "threshold": choice.doubt.threshold,
        "threshold_method": choice.doubt.method,
        "good_stopped": choice.good_stopped,
        "trouble_caught": choice.trouble_caught,
        "success": verify.closed_loop(policy) if data.simulated else None,
    }
