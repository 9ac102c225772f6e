"""Export: trace, choose the threshold, verify."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import structs

from firmware_bridge.errors import InputError
from runtime import Policy
from runtime.control.actuator import RATE_HZ
from runtime.policy.spec import FORMAT, Doubt, Input, PolicySpec
from trainer.checkpoint import Checkpoint
from trainer.courses.course import ExportError, PolicyCourse
from trainer.export import graph, verify


def build(
    checkpoint: Checkpoint, samples: int, score: str, say: Callable[[str], None]
) -> tuple[Policy, dict[str, Any]]:
    """A policy that has passed every check, and what the checks found."""
    course, settings = checkpoint.course, checkpoint.network.settings
    if not isinstance(course, PolicyCourse):
        raise InputError(f"{checkpoint.task} has no actions, so it gives no policy; measure it with robot-bench")
    if checkpoint.updates < settings.updates:
        raise ExportError(f"training stopped at update {checkpoint.updates}; finish it with robot-train --resume")
    members = checkpoint.best_members()[:samples]
    if not members:
        review = "review the recordings, or " * bool(course.recorded)
        raise ExportError(f"no member passed validation; {review}train with more --updates")
    say(f"tracing {samples} samples over {len(members)} members")
    if not any(action.turn_rad_s for action in course.actions):
        score = "thesis"
    tick = graph.Tick(checkpoint.network.select(members), course.actions, samples, score)
    model = graph.trace(tick)
    spec = PolicySpec(
        format=FORMAT,
        task=checkpoint.task,
        model=settings.model,
        samples=samples,
        rate_hz=RATE_HZ,
        inputs=(Input("features", (len(course.features),), course.features),),
        states=tick.states(),
        noise=tuple(tick.noise),
        action_kind="velocity" if course.observer else "index",
        actions=course.actions,
        observer=course.observer,
        doubt=Doubt(score, 1.0, "not chosen yet"),
        training={
            "settings": msgspec.to_builtins(settings),
            "recorded": course.recorded,
            "simulated": course.simulated,
        },
    )
    say("choosing the threshold")
    doubt, found = course.choose_threshold(Policy(graph.serialise(model, spec)))
    policy = Policy(graph.serialise(model, structs.replace(spec, doubt=doubt)))
    say("verifying")
    return policy, {
        "samples": samples,
        "members": len(members),
        "bytes": len(policy.model),
        "difference_from_pytorch": verify.matches_pytorch(policy, tick, course.examples),
        "threshold": doubt.threshold,
        "threshold_method": doubt.method,
        **found,
        **course.examine(policy),
    }
