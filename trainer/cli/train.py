import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from firmware_bridge.errors import InputError
from runtime.cli import common
from trainer.settings import MODELS, RECIPES

_recipe_options = common.options(
    click.option("--model", type=click.Choice(MODELS), help="All but ntm are baselines with no external memory."),
    click.option("--controller", type=click.Choice(["feedforward", "lstm", "gru"]), help="The NTM's."),
    click.option("--hidden", type=click.IntRange(1, 1024), help="The controller's size."),
    click.option("--slots", type=click.IntRange(2, 1024), help="Rows of memory."),
    click.option("--width", type=click.IntRange(1, 512), help="Numbers in each slot."),
    click.option("--read-heads", type=click.IntRange(1, 16)),
    click.option("--write-heads", type=click.IntRange(1, 16)),
    click.option("--shift-range", type=click.IntRange(0, 16), help="How many slots a head may move in a tick."),
    click.option("--dropout", type=click.Choice(["gaussian", "bernoulli"])),
    click.option("--dropout-rate", type=common.Number(0, 0.9, min_open=True)),
    click.option("--observation-noise", type=common.Number(0, 0.9), help="In standard deviations of each feature."),
    click.option("--members", type=click.IntRange(1, 64), help="Starts trained side by side."),
    click.option("--learning-rate", type=common.Number(0, 1, min_open=True)),
    click.option("--updates", type=click.IntRange(1)),
    click.option("--seed", type=common.SEED, help="Seeds everything that is random.  [default: 0]"),
)


@click.command(cls=common.Command, epilog=f"Built-in tasks: {', '.join(RECIPES)}.")
@click.argument("task")
@click.option(
    "--demos", type=common.PATH, multiple=True, metavar="DIR", help="Recordings to train on. May be repeated."
)
@click.option(
    "--simulated",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help="Scripted demonstrations to add.  [default: the task's own number, or 0 with --demos]",
)
@click.option("--calibration", type=common.PATH, help="Work the recordings' features out again from their frames.")
@_recipe_options
@click.option("--resume", is_flag=True, help="Go on from the checkpoint at --out, with its data and settings.")
@click.option("--compile", "compiled", is_flag=True, help="Compile the cell first. It pays only on long jobs.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--out", type=common.PATH, help="The checkpoint.  [default: checkpoints/TASK.pt]")
@common.json_option
def main(
    task: str,
    demos: tuple[Path, ...],
    simulated: int | None,
    calibration: Path | None,
    resume: bool,
    compiled: bool,
    device: str,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Train a policy by behaviour cloning.

    TASK is a built-in one, or with --demos any name for a robot's task of your own. Settings that are not given come
    from the task's recipe. Exits 1 if no member of the ensemble passes validation.
    """
    if not demos and not resume and (task not in RECIPES or simulated == 0):
        raise InputError(
            f"there is nothing to train {task!r} on; give --demos DIR, or choose from {', '.join(RECIPES)}"
        )
    from runtime import files
    from trainer import machine, tasks
    from trainer.checkpoint import LIMIT_MB, Checkpoint
    from trainer.courses.course import PolicyCourse
    from trainer.fit import fit

    say, choices = partial(common.echo, err=True), {name: value for name, value in options.items() if value is not None}
    where, out = machine.prepare(device), out or Path("checkpoints", f"{task}.pt")
    if resume:
        checkpoint = Checkpoint.load(out)
        checkpoint.carry_on(choices)
        say(f"resuming at update {checkpoint.updates}, with the checkpoint's own data")
    else:
        settings = msgspec.structs.replace(RECIPES.get(task, RECIPES["tmaze"]), **choices)
        course = tasks.prepare(task, settings.seed, demos, simulated, calibration, say)
        if isinstance(course, PolicyCourse):
            say(f"{course.recorded} recorded and {course.simulated} scripted demonstrations")
        checkpoint = Checkpoint.untrained(task, course, settings)
    if compiled and not shutil.which(os.environ.get("CXX", "g++")):
        compiled = False
        say("Warning: there is no C++ compiler, so the cell runs uncompiled")
    if not resume and out.is_file():
        backup = out.with_name(f"{out.name}.bak")
        files.replace(backup, files.read_bytes(out, "checkpoint", LIMIT_MB))
        say(f"starting afresh; the old {out} is kept as {backup}")
    say(f"{out} is saved every {checkpoint.network.settings.updates_per_round} updates, and --resume goes on from it")
    fit(checkpoint, out, where, say, compiled)
    passed = sum(score.passed for score in checkpoint.scores)
    members = msgspec.to_builtins(checkpoint.scores)
    document = {"checkpoint": out, "updates": checkpoint.updates, "passed": passed, "members": members}
    text = f"{passed} of {len(members)} members passed. Saved {out}"
    if not passed:
        text += f": {'review the demonstrations, or ' * bool(demos)}--resume with more --updates"
    elif isinstance(checkpoint.course, PolicyCourse):
        text += ": export it with robot-export"
    common.report(as_json, document, f"{text}.")
    return 0 if passed else common.CHECK_FAILED
