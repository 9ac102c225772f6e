"""Training and export in one call, for a world of your own."""

from collections.abc import Callable

from runtime import Policy
from sims.worlds.world import World
from trainer import machine
from trainer.checkpoint import Checkpoint
from trainer.courses.world import DEMONSTRATIONS, WorldCourse
from trainer.export.build import build
from trainer.fit import fit
from trainer.settings import Settings


def teach(
    world: World,
    settings: Settings = Settings(),  # noqa: B008  It is frozen.
    demonstrations: int = DEMONSTRATIONS,
    samples: int = 32,
    device: str = "cpu",
    say: Callable[[str], None] = print,
) -> Policy:
    """Clone the world's expert. `Policy.model` is the ONNX file. Raises `ExportError` if the policy fails a check."""
    where = machine.prepare(device)
    checkpoint = Checkpoint.untrained(world.name, WorldCourse.gather(world, demonstrations, settings.seed), settings)
    fit(checkpoint, None, where, say)
    return build(checkpoint, samples, "turn", say)[0]
